*** Settings ***
Documentation       IPv6 routing over 506 host routes, with a flow for each.

Resource            nodrop/keywords/performance.resource

Test Teardown       Tear Down The Testbed
Test Template       Benchmark A Scenario

Test Tags           ETH    IP6FWD    BASE    IP6BASE
...                 PERFTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
78B-1c-ethip6-ip6base-ndrpdr
    [Tags]    78B    1C    NDRPDR
    ethip6-ip6base    78B    1    ndrpdr

78B-2c-ethip6-ip6base-ndrpdr
    [Tags]    78B    2C    NDRPDR
    ethip6-ip6base    78B    2    ndrpdr

78B-4c-ethip6-ip6base-ndrpdr
    [Tags]    78B    4C    NDRPDR
    ethip6-ip6base    78B    4    ndrpdr

IMIX-1c-ethip6-ip6base-ndrpdr
    [Tags]    IMIX    1C    NDRPDR
    ethip6-ip6base    IMIX    1    ndrpdr

1518B-1c-ethip6-ip6base-ndrpdr
    [Tags]    1518B    1C    NDRPDR
    ethip6-ip6base    1518B    1    ndrpdr

9000B-1c-ethip6-ip6base-ndrpdr
    [Tags]    9000B    1C    NDRPDR
    ethip6-ip6base    9000B    1    ndrpdr

78B-1c-ethip6-ip6base-mrr
    [Tags]    78B    1C    MRR
    ethip6-ip6base    78B    1    mrr

78B-2c-ethip6-ip6base-mrr
    [Tags]    78B    2C    MRR
    ethip6-ip6base    78B    2    mrr

78B-4c-ethip6-ip6base-mrr
    [Tags]    78B    4C    MRR
    ethip6-ip6base    78B    4    mrr

IMIX-1c-ethip6-ip6base-mrr
    [Tags]    IMIX    1C    MRR
    ethip6-ip6base    IMIX    1    mrr

1518B-1c-ethip6-ip6base-mrr
    [Tags]    1518B    1C    MRR
    ethip6-ip6base    1518B    1    mrr

9000B-1c-ethip6-ip6base-mrr
    [Tags]    9000B    1C    MRR
    ethip6-ip6base    9000B    1    mrr
