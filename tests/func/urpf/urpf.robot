*** Settings ***
Documentation       Strict uRPF wants the route to a source to lead back out of the same port; loose uRPF wants any
...                 route. VPP's urpf plugin replaces the IPv4 source check that CSIT used.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    URPF    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-ethip4-ip4base-rpf-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And VPP CLI    set urpf ip4 rx strict west
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=10.128.0.9, dst=${EAST_HOST4})/UDP()
    Then IPv4 Is Routed Both Ways
    Given VPP CLI    set urpf ip4 rx loose west
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=198.19.255.1, dst=${EAST_HOST4})/UDP()
    And A Frame Is Sent    west    Ether()/IP(src=10.128.0.9, dst=${EAST_HOST4})/UDP()
    Then A Frame Arrives    east    ${EAST_OUT}/IP(src=10.128.0.9, ttl=63)/UDP()

eth2p-ethip6-ip6base-rpf-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And VPP Routes IPv6
    And VPP CLI    set urpf ip6 rx strict west
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=2001:2:0:b::9, dst=${EAST_HOST6})/UDP()
    Then IPv6 Is Routed Both Ways
    Given VPP CLI    set urpf ip6 rx loose west
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=2001:2:0:ff::1, dst=${EAST_HOST6})/UDP()
    And A Frame Is Sent    west    Ether()/IPv6(src=2001:2:0:b::9, dst=${EAST_HOST6})/UDP()
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(src=2001:2:0:b::9, hlim=63)/UDP()
