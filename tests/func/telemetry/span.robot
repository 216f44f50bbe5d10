*** Settings ***
Documentation       VPP copies to the east what its west port receives, and not what that port sends.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    SPAN    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-ethip4-ip4base-spanrx-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And VPP CLI    set interface span west destination east rx
    When A Forbidden Frame Is Sent    east    Ether()/IP(src=${EAST_HOST4}, dst=198.19.255.1)/UDP()
    And A Frame Is Sent    east    Ether()/${WESTWARD4}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST4}
    When A Frame Is Sent    west    Ether()/${EASTWARD4}
    Then Frames Arrive
    ...    east    ${EAST_OUT}/${ROUTED_EAST4}
    ...    east    Ether(src=${TG_WEST_MAC}, dst=${WEST_MAC})/${EASTWARD4}

eth2p-ethip6-ip6base-spanrx-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And VPP Routes IPv6
    And VPP CLI    set interface span west destination east rx
    When A Forbidden Frame Is Sent    east    Ether()/IPv6(src=${EAST_HOST6}, dst=2001:2:0:ff::1)/UDP()
    And A Frame Is Sent    east    Ether()/${WESTWARD6}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST6}
    When A Frame Is Sent    west    Ether()/${EASTWARD6}
    Then Frames Arrive
    ...    east    ${EAST_OUT}/${ROUTED_EAST6}
    ...    east    Ether(src=${TG_WEST_MAC}, dst=${WEST_MAC})/${EASTWARD6}
