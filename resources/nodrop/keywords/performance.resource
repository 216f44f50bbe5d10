*** Settings ***
Documentation       Keywords for benchmarks. They work with every DUT and generator.
...
...                 A keyword that measures takes the run's options by name, such as
...                 ``trial_duration=5``, and returns the test's figures as a dictionary.

Library             nodrop.libraries.Testbed


*** Keywords ***
Benchmark A Scenario
    [Documentation]    The template of the bundled suites.
    [Arguments]    ${scenario}    ${frame_size}    ${cores}    ${method}
    Given The DUTs Are Configured For    ${scenario}    ${frame_size}    ${cores}
    When Traffic Is Forwarded
    Then The Result Is Measured By    ${method}

The DUTs Are Configured For
    [Documentation]    Starts the DUTs and configures a scenario. Skips the test if they cannot run it.
    [Arguments]    ${scenario}    ${frame_size}=64B    ${cores}=1
    Set Up Scenario    ${scenario}    ${frame_size}    ${cores}

The DUTs Are Started For
    [Documentation]    Starts the DUTs with their ports up and nothing configured, for a test that
    ...    configures them itself. The scenario gives only the traffic.
    [Arguments]    ${scenario}    ${frame_size}=64B    ${cores}=1
    Set Up Scenario    ${scenario}    ${frame_size}    ${cores}    configure=False

Traffic Is Forwarded
    [Documentation]    Waits until each direction forwards, then warms up. Fails if one never does.
    Start Traffic

The Result Is Measured By
    [Documentation]    Runs the method of that name.
    [Arguments]    ${method}    &{options}
    ${figures}=    Measure    ${method}    &{options}
    RETURN    ${figures}

NDR And PDR Are Found
    [Documentation]    Searches for both rates, and measures the latency at each.
    [Arguments]    &{options}
    ${figures}=    Measure    ndrpdr    &{options}
    RETURN    ${figures}

MRR Is Measured
    [Documentation]    Measures the receive rate under the max load, whatever is lost.
    [Arguments]    &{options}
    ${figures}=    Measure    mrr    &{options}
    RETURN    ${figures}

Tear Down The Testbed
    [Documentation]    Logs the DUTs' counters, and their logs after a failure, and undoes the test's changes.
    Stop DUTs    failed=${{$TEST_STATUS == "FAIL"}}
