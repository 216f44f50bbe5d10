*** Settings ***
Documentation       Each pair of namespaces connects, exchanges a request and a response, and closes, over and over.
...                 ``nodrop study crr`` also sweeps the size of the messages.

Resource            nodrop/keywords/studies.resource

Test Teardown       Tear Down The Testbed
Test Template       Measure A Point Of A Study

Test Tags           STUDY    TCP    TCP_CRR    PERFTEST    HW_ENV    VM_ENV


*** Test Cases ***
crr-1host-1pairs-6B
    crr    hosts=1    pairs=1    size=6

crr-1host-127pairs-6B
    crr    hosts=1    pairs=127    size=6

crr-2host-1pairs-6B
    crr    hosts=2    pairs=1    size=6

crr-2host-127pairs-6B
    crr    hosts=2    pairs=127    size=6
