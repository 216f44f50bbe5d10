*** Settings ***
Documentation       What does it cost Open vSwitch to mark every packet?

Resource            nodrop/keywords/performance.resource
Resource            nodrop/keywords/ovs.resource

Test Teardown       Tear Down The Testbed


*** Test Cases ***
64B-1c-eth-l2xcmark-mrr
    Given The DUTs Are Started For    eth-l2xcbase    frame_size=64B    cores=1
    And OVS Command    ovs-ofctl add-flow br0 in_port=1,ip,actions=mod_nw_tos:184,output:2
    And OVS Command    ovs-ofctl add-flow br0 in_port=2,ip,actions=mod_nw_tos:184,output:1
    When Traffic Is Forwarded
    Then MRR Is Measured
