*** Settings ***
Documentation       The DUT's own kernel answers the generator through a tap that is bridged to VPP's west port. VPP's
...                 first tap driver is gone; its successor needs the kernel's vhost-net.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           TUNTAP    L2BDMACLRN    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${PING}     IP(src=${TG_WEST_IP4}, dst=${WEST_IP4})/ICMP(type=echo-request, id=7)


*** Test Cases ***
eth2p-eth-l2bdbasemaclrn-eth-1tap-func
    Given VPP's Host Has    /dev/vhost-net    VPP's tap driver
    And VPP Is Started
    And VPP Is Told
    ...    create tap id 0 host-if-name nodrop-tap host-mac-addr ${EAST_STATION} host-ip4-addr ${WEST_IP4}/24
    ...    set interface state tap0 up
    ...    set interface l2 bridge west 1
    ...    set interface l2 bridge tap0 1
    When A Frame Is Sent    west    Ether(dst=ff:ff:ff:ff:ff:ff)/ARP(psrc=${TG_WEST_IP4}, pdst=${WEST_IP4})
    Then A Frame Arrives    west    Ether(dst=${TG_WEST_MAC})/ARP(op=is-at, hwsrc=${EAST_STATION}, psrc=${WEST_IP4})
    When A Frame Is Sent    west    Ether(dst=${EAST_STATION})/${PING}
    Then A Frame Arrives    west    Ether(src=${EAST_STATION})/IP(src=${WEST_IP4})/ICMP(type=echo-reply, id=7)
    Given VPP CLI    set interface l2 bridge tap0 2
    When A Forbidden Frame Is Sent    west    Ether(dst=${EAST_STATION})/${PING}
    Then Nothing Arrives
