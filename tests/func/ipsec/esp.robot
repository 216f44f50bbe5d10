*** Settings ***
Documentation       ESP between VPP's east port and the generator, which really encrypts, authenticates and decrypts.
...                 VPP must drop a packet under the wrong key, and a replay. Tunnel mode runs on an IPsec interface,
...                 the successor of CSIT's tunnel interface; transport mode runs by policy, and protects VPP's own
...                 pings.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           ENCAP    IPSEC    IPSECSW    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${KEY}              000102030405060708090a0b0c0d0e0f
${SALT}             10111213
${AUTH_KEY}         1415161718191a1b1c1d1e1f2021222324252627
${TO_PEER4}         IP(src=${EAST_IP4}, dst=${TG_EAST_IP4})
${FROM_PEER4}       IP(src=${TG_EAST_IP4}, dst=${EAST_IP4})
${TO_PEER6}         IPv6(src=${EAST_IP6}, dst=${TG_EAST_IP6})
${FROM_PEER6}       IPv6(src=${TG_EAST_IP6}, dst=${EAST_IP6})


*** Test Cases ***
eth2p-ethip4ipsectnl-ip4base-aes-gcm-func
    [Tags]    IP4FWD    IPSECTUN
    Given VPP Is An IPv4 Tunnel End
    And A Tunnel Leads To    10.128.0.0/9    aes-gcm    ${EAST_IP4}    ${TG_EAST_IP4}
    When A Frame Is Sent    west    Ether()/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/${TO_PEER4}/ESP(spi=1000, seq=1)/${ROUTED_EAST4}
    When A Forged Frame Is Sent    aes-gcm    Ether()/${FROM_PEER4}/ESP(spi=2000, seq=1)/${WESTWARD4}
    And A Frame Is Sent    east    Ether()/${FROM_PEER4}/ESP(spi=2000, seq=2)/${WESTWARD4}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST4}
    When A Forbidden Frame Is Sent    east    Ether()/${FROM_PEER4}/ESP(spi=2000, seq=2)/${WESTWARD4}
    And A Frame Is Sent    east    Ether()/${FROM_PEER4}/ESP(spi=2000, seq=3)/${WESTWARD4}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST4}

eth2p-ethip4ipsectpt-ip4base-cbc-sha1-func
    [Tags]    IP4FWD    IPSECTRAN
    Given VPP Is Started
    And VPP Has An IP Link    east    ${EAST_IP4}/24    ${TG_EAST_IP4}    ${TG_EAST_MAC}
    And Both Ends Have An SA    1000    cbc-sha1
    And Both Ends Have An SA    2000    cbc-sha1    inbound use-anti-replay
    And A Policy Protects    ${EAST_IP4}    ${TG_EAST_IP4}
    When A Forged Frame Is Sent    cbc-sha1    Ether()/${FROM_PEER4}/ESP(spi=2000)/ICMP(type=echo-request, id=7)
    And A Frame Is Sent    east    Ether()/${FROM_PEER4}/ESP(spi=2000)/ICMP(type=echo-request, id=7)
    Then A Frame Arrives    east    ${EAST_OUT}/${TO_PEER4}/ESP(spi=1000, seq=1)/ICMP(type=echo-reply, id=7)

eth2p-ethip6ipsectnl-ip6base-cbc-sha1-func
    [Tags]    IP6FWD    IPSECTUN
    Given VPP Is An IPv6 Tunnel End
    And A Tunnel Leads To    2001:2:0:b::/64    cbc-sha1    ${EAST_IP6}    ${TG_EAST_IP6}
    When A Frame Is Sent    west    Ether()/${EASTWARD6}
    Then A Frame Arrives    east    ${EAST_OUT}/${TO_PEER6}/ESP(spi=1000, seq=1)/${ROUTED_EAST6}
    When A Forged Frame Is Sent    cbc-sha1    Ether()/${FROM_PEER6}/ESP(spi=2000, seq=1)/${WESTWARD6}
    And A Frame Is Sent    east    Ether()/${FROM_PEER6}/ESP(spi=2000, seq=2)/${WESTWARD6}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST6}
    When A Forbidden Frame Is Sent    east    Ether()/${FROM_PEER6}/ESP(spi=2000, seq=2)/${WESTWARD6}
    And A Frame Is Sent    east    Ether()/${FROM_PEER6}/ESP(spi=2000, seq=3)/${WESTWARD6}
    Then A Frame Arrives    west    ${WEST_OUT}/${ROUTED_WEST6}

eth2p-ethip6ipsectpt-ip6base-aes-gcm-func
    [Tags]    IP6FWD    IPSECTRAN
    Given VPP Is Started
    And VPP Has An IP Link    east    ${EAST_IP6}/64    ${TG_EAST_IP6}    ${TG_EAST_MAC}
    And Both Ends Have An SA    1000    aes-gcm
    And Both Ends Have An SA    2000    aes-gcm    inbound use-anti-replay
    And A Policy Protects    ${EAST_IP6}    ${TG_EAST_IP6}    ip6
    When A Forged Frame Is Sent    aes-gcm    Ether()/${FROM_PEER6}/ESP(spi=2000)/ICMPv6EchoRequest(id=7)
    And A Frame Is Sent    east    Ether()/${FROM_PEER6}/ESP(spi=2000)/ICMPv6EchoRequest(id=7)
    Then A Frame Arrives    east    ${EAST_OUT}/${TO_PEER6}/ESP(spi=1000, seq=1)/ICMPv6EchoReply(id=7)


*** Keywords ***
The Generator Has The Keys
    [Documentation]    With ``wrong``, the key that authenticates has another first byte.
    [Arguments]    ${spi}    ${cipher}    ${wrong}=${False}
    IF    $cipher == "aes-gcm"
        The Generator Has An SA    ${spi}    ${cipher}    ${{"ff" + $KEY[2:] if $wrong else $KEY}}${SALT}
    ELSE
        The Generator Has An SA    ${spi}    ${cipher}    ${KEY}    ${{"ff" + $AUTH_KEY[2:] if $wrong else $AUTH_KEY}}
    END

Both Ends Have An SA
    [Documentation]    VPP's id of the SA is its SPI.
    [Arguments]    ${spi}    ${cipher}    ${options}=${EMPTY}
    The Generator Has The Keys    ${spi}    ${cipher}
    IF    $cipher == "aes-gcm"
        VAR    ${keys}    crypto-alg aes-gcm-128 crypto-key ${KEY} salt 0x${SALT}
    ELSE
        VAR    ${keys}    crypto-alg aes-cbc-128 crypto-key ${KEY} integ-alg sha1-96 integ-key ${AUTH_KEY}
    END
    VPP CLI    ipsec sa add ${spi} spi ${spi} esp ${keys} ${options}

A Tunnel Leads To
    [Documentation]    Routes a prefix into a protected interface.
    [Arguments]    ${prefix}    ${cipher}    ${local}    ${remote}
    Both Ends Have An SA    1000    ${cipher}    tunnel src ${local} dst ${remote}
    Both Ends Have An SA    2000    ${cipher}    tunnel src ${remote} dst ${local} inbound use-anti-replay
    VPP Is Told
    ...    ipsec itf create instance 0
    ...    ipsec tunnel protect ipsec0 sa-in 2000 sa-out 1000
    ...    set interface unnumbered ipsec0 use east
    ...    set interface state ipsec0 up
    ...    ip route add ${prefix} via ipsec0

A Policy Protects
    [Documentation]    All that passes between two addresses. ``family`` is ``ip6`` or nothing.
    [Arguments]    ${local}    ${remote}    ${family}=${EMPTY}
    VAR    ${ends}    local-ip-range ${local} - ${local} remote-ip-range ${remote} - ${remote}
    VPP Is Told
    ...    ipsec spd add 1
    ...    set interface ipsec spd east 1
    ...    ipsec policy add spd 1 ${family} priority 20 outbound action bypass protocol 50 ${ends}
    ...    ipsec policy add spd 1 ${family} priority 10 outbound action protect sa 1000 ${ends}
    ...    ipsec policy add spd 1 ${family} priority 10 inbound action protect sa 2000 ${ends}

A Forged Frame Is Sent
    [Documentation]    Queues a forbidden frame under the wrong key.
    [Arguments]    ${cipher}    ${frame}
    The Generator Has The Keys    2000    ${cipher}    wrong=${True}
    A Forbidden Frame Is Sent    east    ${frame}
    The Generator Has The Keys    2000    ${cipher}
