*** Settings ***
Documentation       COP is now VPP's ADL plugin. It looks each source up in a table of its own: a local route allows
...                 the source, and a drop route, or none, blocks it.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    COPWHLIST    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-ethip4-ip4base-copwhlistbase-copblklistbase-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And VPP Is Told
    ...    ip table add 1
    ...    ip route add 10.0.0.0/9 table 1 via local
    ...    ip route add 10.64.0.0/24 table 1 via drop
    ${west}=    VPP Interface Index    west
    And VPP API    adl_allowlist_enable_disable    sw_if_index=${west}    fib_id=1    ip4=true
    And VPP API    adl_interface_enable_disable    sw_if_index=${west}    enable_disable=true
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=10.64.0.1, dst=${EAST_HOST4})/UDP()
    And A Forbidden Frame Is Sent    west    Ether()/IP(src=198.19.255.1, dst=${EAST_HOST4})/UDP()
    Then IPv4 Is Routed Both Ways

eth2p-ethip6-ip6base-copwhlistbase-copblklistbase-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And VPP Routes IPv6
    And VPP Is Told
    ...    ip6 table add 1
    ...    ip route add 2001:2:0:a::/64 table 1 via local
    ...    ip route add 2001:2:0:a:bad::/80 table 1 via drop
    ${west}=    VPP Interface Index    west
    And VPP API    adl_allowlist_enable_disable    sw_if_index=${west}    fib_id=1    ip6=true
    And VPP API    adl_interface_enable_disable    sw_if_index=${west}    enable_disable=true
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=2001:2:0:a:bad::1, dst=${EAST_HOST6})/UDP()
    And A Forbidden Frame Is Sent    west    Ether()/IPv6(src=2001:2:0:ff::1, dst=${EAST_HOST6})/UDP()
    Then IPv6 Is Routed Both Ways
