*** Settings ***
Documentation       IPv4 routing over 506 host routes, with a flow for each.

Resource            nodrop/keywords/performance.resource

Test Teardown       Tear Down The Testbed
Test Template       Benchmark A Scenario

Test Tags           ETH    IP4FWD    BASE    IP4BASE
...                 PERFTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
64B-1c-ethip4-ip4base-ndrpdr
    [Tags]    64B    1C    NDRPDR
    ethip4-ip4base    64B    1    ndrpdr

64B-2c-ethip4-ip4base-ndrpdr
    [Tags]    64B    2C    NDRPDR
    ethip4-ip4base    64B    2    ndrpdr

64B-4c-ethip4-ip4base-ndrpdr
    [Tags]    64B    4C    NDRPDR
    ethip4-ip4base    64B    4    ndrpdr

IMIX-1c-ethip4-ip4base-ndrpdr
    [Tags]    IMIX    1C    NDRPDR
    ethip4-ip4base    IMIX    1    ndrpdr

1518B-1c-ethip4-ip4base-ndrpdr
    [Tags]    1518B    1C    NDRPDR
    ethip4-ip4base    1518B    1    ndrpdr

9000B-1c-ethip4-ip4base-ndrpdr
    [Tags]    9000B    1C    NDRPDR
    ethip4-ip4base    9000B    1    ndrpdr

64B-1c-ethip4-ip4base-mrr
    [Tags]    64B    1C    MRR
    ethip4-ip4base    64B    1    mrr

64B-2c-ethip4-ip4base-mrr
    [Tags]    64B    2C    MRR
    ethip4-ip4base    64B    2    mrr

64B-4c-ethip4-ip4base-mrr
    [Tags]    64B    4C    MRR
    ethip4-ip4base    64B    4    mrr

IMIX-1c-ethip4-ip4base-mrr
    [Tags]    IMIX    1C    MRR
    ethip4-ip4base    IMIX    1    mrr

1518B-1c-ethip4-ip4base-mrr
    [Tags]    1518B    1C    MRR
    ethip4-ip4base    1518B    1    mrr

9000B-1c-ethip4-ip4base-mrr
    [Tags]    9000B    1C    MRR
    ethip4-ip4base    9000B    1    mrr
