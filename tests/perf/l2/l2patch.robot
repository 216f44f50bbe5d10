*** Settings ***
Documentation       Frames move between two ports without any Ethernet check or lookup.

Resource            nodrop/keywords/performance.resource

Test Teardown       Tear Down The Testbed
Test Template       Benchmark A Scenario

Test Tags           ETH    BASE    L2PATCH
...                 PERFTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
64B-1c-eth-l2patch-ndrpdr
    [Tags]    64B    1C    NDRPDR
    eth-l2patch    64B    1    ndrpdr

64B-2c-eth-l2patch-ndrpdr
    [Tags]    64B    2C    NDRPDR
    eth-l2patch    64B    2    ndrpdr

64B-4c-eth-l2patch-ndrpdr
    [Tags]    64B    4C    NDRPDR
    eth-l2patch    64B    4    ndrpdr

IMIX-1c-eth-l2patch-ndrpdr
    [Tags]    IMIX    1C    NDRPDR
    eth-l2patch    IMIX    1    ndrpdr

1518B-1c-eth-l2patch-ndrpdr
    [Tags]    1518B    1C    NDRPDR
    eth-l2patch    1518B    1    ndrpdr

9000B-1c-eth-l2patch-ndrpdr
    [Tags]    9000B    1C    NDRPDR
    eth-l2patch    9000B    1    ndrpdr

64B-1c-eth-l2patch-mrr
    [Tags]    64B    1C    MRR
    eth-l2patch    64B    1    mrr

64B-2c-eth-l2patch-mrr
    [Tags]    64B    2C    MRR
    eth-l2patch    64B    2    mrr

64B-4c-eth-l2patch-mrr
    [Tags]    64B    4C    MRR
    eth-l2patch    64B    4    mrr

IMIX-1c-eth-l2patch-mrr
    [Tags]    IMIX    1C    MRR
    eth-l2patch    IMIX    1    mrr

1518B-1c-eth-l2patch-mrr
    [Tags]    1518B    1C    MRR
    eth-l2patch    1518B    1    mrr

9000B-1c-eth-l2patch-mrr
    [Tags]    9000B    1C    MRR
    eth-l2patch    9000B    1    mrr
