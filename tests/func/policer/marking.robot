*** Settings ***
Documentation       A two-rate three-colour policer marks green as AF11 and yellow as AF13, and drops red. A frame's
...                 size alone decides its colour here, by outgrowing one bucket or both, so timing plays no part. The
...                 policer is now a plugin, and sits on the port without a classifier.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    POLICE_MARK    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${AF11}     0x28
${AF13}     0x38


*** Test Cases ***
eth2p-ethip4-ip4base-ipolicemarkbase-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And West Is Policed
    When A Forbidden Frame Is Sent    west    Ether()/${EASTWARD4}/Payload(size=1400)
    And A Frame Is Sent    west    Ether()/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/IP(dst=${EAST_HOST4}, tos=${AF11})/UDP()
    When A Frame Is Sent    west    Ether()/${EASTWARD4}/Payload(size=500)
    Then A Frame Arrives    east    ${EAST_OUT}/IP(dst=${EAST_HOST4}, tos=${AF13})/UDP()
    When A Frame Is Sent    east    Ether()/${WESTWARD4}/Payload(size=1400)
    Then A Frame Arrives    west    ${WEST_OUT}/IP(dst=${WEST_HOST4}, tos=0)/UDP()

eth2p-ethip6-ip6base-ipolicemarkbase-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And VPP Routes IPv6
    And West Is Policed
    When A Forbidden Frame Is Sent    west    Ether()/${EASTWARD6}/Payload(size=1400)
    And A Frame Is Sent    west    Ether()/${EASTWARD6}
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(dst=${EAST_HOST6}, tc=${AF11})/UDP()
    When A Frame Is Sent    west    Ether()/${EASTWARD6}/Payload(size=500)
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(dst=${EAST_HOST6}, tc=${AF13})/UDP()
    When A Frame Is Sent    east    Ether()/${WESTWARD6}/Payload(size=1400)
    Then A Frame Arrives    west    ${WEST_OUT}/IPv6(dst=${WEST_HOST6}, tc=0)/UDP()


*** Keywords ***
West Is Policed
    [Documentation]    The buckets hold 400 and 1,200 bytes.
    VAR    ${policer}
    ...    policer add name marker type 2r3c-2698 rate kbps cir 100 cb 400 eir 200 eb 1200
    ...    conform-action mark-and-transmit AF11 exceed-action mark-and-transmit AF13 violate-action drop
    VPP Is Told    ${policer}    policer input name marker west
