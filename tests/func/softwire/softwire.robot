*** Settings ***
Documentation       VPP is the border relay between IPv4 in the west and customers on IPv6 in the east, who share
...                 addresses by port. It drops what a customer sends from another's ports.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           ENCAP    SOFTWIRE    IP6UNRLAY    IP4OVRLAY    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${RELAY}        2001:2:0:ffff::1
${SHARED}       10.128.0.18


*** Test Cases ***
eth2p-ethip4--ethip6ip4-ip4base--ip6base-swiremape-func
    [Documentation]    By RFC 7597, port 1232 has the port set 0x34, so 10.128.0.18 gives the EA bits 0x1234.
    Given A Border Relay    ip6-pfx 2001:2:100::/40 ea-bits-len 16 psid-offset 6 psid-len 8
    Then The Softwire Ends At    2001:2:112:3400:0:a80:12:34    1232    1236

eth2p-ethip4--ethip6ip4-ip4base--ip6base-swirelw46-func
    [Documentation]    Each port set is bound to an address by a rule. Port 13312 has the set 0x34.
    Given A Border Relay    ip6-pfx ::/0 ea-bits-len 0 psid-offset 0 psid-len 8    10.128.0.18/32
    And VPP Is Told
    ...    map add rule index 0 psid 52 ip6-dst 2001:2:100::52
    ...    map add rule index 0 psid 53 ip6-dst 2001:2:100::53
    Then The Softwire Ends At    2001:2:100::52    13312    13568
    And The Softwire Ends At    2001:2:100::53    13568    13312


*** Keywords ***
A Border Relay
    [Documentation]    Starts VPP with one MAP domain.
    [Arguments]    ${mapping}    ${prefix}=10.128.0.0/24
    VPP Is Started
    VPP Has An IP Link    west    ${WEST_IP4}/24    ${TG_WEST_IP4}    ${TG_WEST_MAC}    10.0.0.0/9
    VPP Has An IP Link    east    ${EAST_IP6}/64    ${TG_EAST_IP6}    ${TG_EAST_MAC}    2001:2:100::/40
    VPP Is Told
    ...    map add domain ip4-pfx ${prefix} ip6-src ${RELAY}/128 ${mapping}
    ...    map interface west
    ...    map interface east

The Softwire Ends At
    [Documentation]    The customer has the one port of the shared address, and not the other.
    [Arguments]    ${customer}    ${own_port}    ${other_port}
    VAR    ${upstream}    Ether()/IPv6(src=${customer}, dst=${RELAY})/IP(src=${SHARED}, dst=${WEST_HOST4})
    When A Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=${SHARED})/UDP(dport=${own_port})
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(src=${RELAY}, dst=${customer})
    ...    IP(src=${WEST_HOST4}, dst=${SHARED}, ttl=63)/UDP(dport=${own_port})
    When A Forbidden Frame Is Sent    east    ${upstream}/UDP(sport=${other_port})
    And A Frame Is Sent    east    ${upstream}/UDP(sport=${own_port})
    Then A Frame Arrives    west    ${WEST_OUT}/IP(src=${SHARED}, dst=${WEST_HOST4}, ttl=63)/UDP(sport=${own_port})
