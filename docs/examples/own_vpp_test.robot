*** Settings ***
Documentation       Configures VPP by hand, then measures it.

Resource            nodrop/keywords/performance.resource
Resource            nodrop/keywords/vpp.resource

Test Teardown       Tear Down The Testbed


*** Test Cases ***
Bridge That Only Floods
    The DUTs Are Started For    eth-l2xcbase    64B
    ${west}=    VPP Interface Index    west
    VPP API    bridge_domain_add_del_v2    bd_id=7    flood=true    uu_flood=true    learn=false
    VPP API    sw_interface_set_l2_bridge    rx_sw_if_index=${west}    bd_id=7
    VPP CLI    set interface l2 bridge east 7
    ${figures}=    MRR Is Measured
    Should Be True    ${figures}[mrr_pps] > 0
