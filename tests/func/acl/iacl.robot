*** Settings ***
Documentation       Ingress ACLs drop what a rule denies and what no rule permits. On VPP they are those of the ACL
...                 plugin, in place of the classifier tables that CSIT used.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    ACL    IACL    ACL_STATELESS
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-eth-l2bdbasemaclrn-iaclbase-func
    [Tags]    L2BDMACLRN
    Given A Bridge    west    east
    And An ACL    west    input    deny 10.64.0.0/24 10.128.0.0/9    permit 10.0.0.0/9 10.128.0.0/24
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    ${EASTWARD}/IP(src=10.64.0.1, dst=${EAST_HOST4})/UDP()
    And A Forbidden Frame Is Sent    west    ${EASTWARD}/IP(src=${WEST_HOST4}, dst=10.128.1.1)/UDP()
    Then Frames Are Switched Both Ways

eth2p-eth-l2bdbasemaclrn-macip-iaclbase-func
    [Tags]    L2BDMACLRN    MACIP
    Given A Bridge    west    east
    And A MAC-IP ACL    west    permit ${WEST_STATION} 10.0.0.0/24
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    Ether(src=02:aa:00:00:00:02, dst=${EAST_STATION})/${EASTWARD4}
    And A Forbidden Frame Is Sent    west    ${EASTWARD}/IP(src=10.0.1.1, dst=${EAST_HOST4})/UDP()
    Then Frames Are Switched Both Ways

eth2p-ethip4-ip4base-iaclbase-func
    [Tags]    IP4FWD
    Given An IPv4 Router
    And An ACL    west    input    deny 10.64.0.0/24 10.128.0.0/9    permit 10.0.0.0/9 10.128.0.0/24
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=10.64.0.1, dst=${EAST_HOST4})/UDP()
    And A Forbidden Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=10.128.1.1)/UDP()
    Then IPv4 Is Routed Both Ways

eth2p-ethip6-ip6base-iaclbase-func
    [Tags]    IP6FWD    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv6
    And VPP Is Told
    ...    set acl-plugin acl deny src 2001:2:0:a::bad/128 dst ::/0, permit src ::/0 dst ::/0 proto 17 dport 5000
    ...    set acl-plugin interface west input acl 0
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=2001:2:0:a::bad, dst=${EAST_HOST6})/UDP(dport=5000)
    And A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=${EAST_HOST6})/UDP(dport=5001)
    And A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=${EAST_HOST6})/TCP(dport=5000)
    Then IPv6 Is Routed Both Ways
