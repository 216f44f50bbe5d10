*** Settings ***
Documentation       A GRE tunnel from VPP's east port to the generator takes packets from its own far end only.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           ENCAP    GRE    IP4FWD    IP4UNRLAY    IP4OVRLAY    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-ethip4gre-ip4base-func
    Given VPP Is An IPv4 Tunnel End
    And VPP Is Told
    ...    create gre tunnel src ${EAST_IP4} dst ${TG_EAST_IP4}
    ...    set interface state gre0 up
    ...    set interface unnumbered gre0 use east
    ...    ip route add 10.128.0.0/9 via gre0
    When A Frame Is Sent    west    Ether()/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/IP(src=${EAST_IP4}, dst=${TG_EAST_IP4})/GRE()/${ROUTED_EAST4}
    When A Forbidden Frame Is Sent    east    Ether()/IP(src=198.18.2.9, dst=${EAST_IP4})/GRE()/${WESTWARD4}
    And A Frame Is Sent    east    Ether()/IP(src=${TG_EAST_IP4}, dst=${EAST_IP4})/GRE()/${WESTWARD4}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST4}
