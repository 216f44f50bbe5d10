*** Settings ***
Documentation       Two VRFs, each on a VLAN of both cables, have the same addresses and different routes.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    VRF    DOT1Q    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-dot1qip4-ip4basevrf-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And A VRF On A VLAN    ip    10    ${WEST_IP4}/24    ${EAST_IP4}/24    ${TG_EAST_IP4}
    And A VRF On A VLAN    ip    20    ${WEST_IP4}/24    ${EAST_IP4}/24    ${TG_EAST_IP4}
    And VPP Is Told
    ...    ip route add 10.128.0.0/9 table 10 via ${TG_EAST_IP4} east.10
    ...    ip route add ${EAST_HOST4}/32 table 20 via ${TG_EAST_IP4} east.20
    When A Forbidden Frame Is Sent    west    Ether()/Dot1Q(vlan=20)/IP(src=${WEST_HOST4}, dst=10.128.0.9)/UDP()
    And A Frame Is Sent    west    Ether()/Dot1Q(vlan=10)/IP(src=${WEST_HOST4}, dst=10.128.0.9)/UDP()
    Then A Frame Arrives    east    ${EAST_OUT}/Dot1Q(vlan=10)/IP(dst=10.128.0.9, ttl=63)/UDP()
    When A Frame Is Sent    west    Ether()/Dot1Q(vlan=20)/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/Dot1Q(vlan=20)/${ROUTED_EAST4}

eth2p-dot1qip6-ip6basevrf-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And A VRF On A VLAN    ip6    10    ${WEST_IP6}/64    ${EAST_IP6}/64    ${TG_EAST_IP6}
    And A VRF On A VLAN    ip6    20    ${WEST_IP6}/64    ${EAST_IP6}/64    ${TG_EAST_IP6}
    And VPP Is Told
    ...    ip route add 2001:2:0:b::/64 table 10 via ${TG_EAST_IP6} east.10
    ...    ip route add ${EAST_HOST6}/128 table 20 via ${TG_EAST_IP6} east.20
    When A Forbidden Frame Is Sent    west    Ether()/Dot1Q(vlan=20)/IPv6(src=${WEST_HOST6}, dst=2001:2:0:b::9)/UDP()
    And A Frame Is Sent    west    Ether()/Dot1Q(vlan=10)/IPv6(src=${WEST_HOST6}, dst=2001:2:0:b::9)/UDP()
    Then A Frame Arrives    east    ${EAST_OUT}/Dot1Q(vlan=10)/IPv6(dst=2001:2:0:b::9, hlim=63)/UDP()
    When A Frame Is Sent    west    Ether()/Dot1Q(vlan=20)/${EASTWARD6}
    Then A Frame Arrives    east    ${EAST_OUT}/Dot1Q(vlan=20)/${ROUTED_EAST6}


*** Keywords ***
A VRF On A VLAN
    [Documentation]    The table and the VLAN have the same number.
    [Arguments]    ${family}    ${number}    ${west}    ${east}    ${neighbor}
    VPP CLI    ${family} table add ${number}
    FOR    ${port}    IN    west    east
        VPP Is Told
        ...    create sub-interfaces ${port} ${number}
        ...    set interface ${family} table ${port}.${number} ${number}
        ...    set interface state ${port}.${number} up
    END
    VPP CLI    set interface ip address west.${number} ${west}
    VPP Has An IP Link    east.${number}    ${east}    ${neighbor}    ${TG_EAST_MAC}
