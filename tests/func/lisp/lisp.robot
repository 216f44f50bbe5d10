*** Settings ***
Documentation       VPP tunnels to the generator by a static mapping, and stops when the mapping is deleted. LISP is
...                 now a plugin. Its header has the flag P of LISP-GPE.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           ENCAP    LISP    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${FROM_PEER4}       Ether()/IP(src=${TG_EAST_IP4}, dst=${EAST_IP4})/UDP(sport=50000, dport=4341)
${FROM_PEER6}       Ether()/IPv6(src=${TG_EAST_IP6}, dst=${EAST_IP6})/UDP(sport=50000, dport=4341)


*** Test Cases ***
eth2p-ethip4lisp-ip4base-func
    [Tags]    IP4FWD    IP4UNRLAY    IP4OVRLAY
    Given VPP Is An IPv4 Tunnel End
    And LISP Maps    10.0.0.0/9    10.128.0.0/9    ${TG_EAST_IP4}
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=198.19.255.1)/UDP()
    And A Frame Is Sent    west    Ether()/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/IP(src=${EAST_IP4}, dst=${TG_EAST_IP4})/UDP(dport=4341)
    ...    LISP(instance=0)/IP(src=${WEST_HOST4}, dst=${EAST_HOST4})/UDP()
    When A Forbidden Frame Is Sent    east    ${FROM_PEER4}/LISP(flags=I, instance=7)/${WESTWARD4}
    And A Frame Is Sent    east    ${FROM_PEER4}/LISP()/${WESTWARD4}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST4}
    And Deleting The Mapping Stops    10.128.0.0/9    ${EASTWARD4}

eth2p-ethip6lisp-ip6base-func
    [Tags]    IP6FWD    IP6UNRLAY    IP6OVRLAY
    Given VPP Is An IPv6 Tunnel End
    And LISP Maps    2001:2:0:a::/64    2001:2:0:b::/64    ${TG_EAST_IP6}
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=2001:2:0:ff::1)/UDP()
    And A Frame Is Sent    west    Ether()/${EASTWARD6}
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(src=${EAST_IP6}, dst=${TG_EAST_IP6})/UDP(dport=4341)
    ...    LISP(instance=0)/IPv6(src=${WEST_HOST6}, dst=${EAST_HOST6})/UDP()
    When A Forbidden Frame Is Sent    east    ${FROM_PEER6}/LISP(flags=I, instance=7)/${WESTWARD6}
    And A Frame Is Sent    east    ${FROM_PEER6}/LISP()/${WESTWARD6}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST6}
    And Deleting The Mapping Stops    2001:2:0:b::/64    ${EASTWARD6}


*** Keywords ***
LISP Maps
    [Documentation]    The local prefix is at VPP's east port, and the remote one at ``locator``.
    [Arguments]    ${local}    ${remote}    ${locator}
    VPP Is Told
    ...    lisp enable
    ...    lisp locator-set add site iface east p 1 w 1
    ...    lisp eid-table add eid ${local} locator-set site
    ...    lisp remote-mapping add vni 0 eid ${remote} rloc ${locator} p 1 w 1
    ...    lisp adjacency add vni 0 reid ${remote} leid ${local}
    VPP Shows    show lisp eid-table remote    ${locator}

Deleting The Mapping Stops
    [Documentation]    A packet that was tunnelled no longer is.
    [Arguments]    ${remote}    ${packet}
    Given VPP CLI    lisp remote-mapping del vni 0 eid ${remote}
    When A Forbidden Frame Is Sent    west    Ether()/${packet}
    Then Nothing Arrives
