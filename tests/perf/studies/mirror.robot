*** Settings ***
Documentation       One guest sends to another with iperf3, with and without a mirror of the receiver's port to a third.

Resource            nodrop/keywords/studies.resource

Test Teardown       Tear Down The Testbed
Test Template       Measure A Point Of A Study

Test Tags           STUDY    SPAN    IPERF    PERFTEST    HW_ENV    VM_ENV


*** Test Cases ***
mirror-udp-64B
    mirror    protocol=udp    size=64

mirror-tcp-1472B
    mirror    protocol=tcp    size=1472
