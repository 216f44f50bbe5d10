# nodrop report results --spec report.yaml
title: VPP 26.02 performance
new: "26.02"
base: "25.10"
filter: "not 'VHOST'"
sections: [throughput, speedup, latency, comparisons, trends, tests, testbeds]

data:
  vpp: {duts: vpp, testbeds: lab-1}
  ovs: {duts: ovs-dpdk, testbeds: lab-1}

layouts:
  from-zero: {min: 0, height: 420}

plots:
  - title: Routing on one core
    type: throughput
    data: vpp
    filter: "'64B' and '1C' and ('IP4FWD' or 'IP6FWD')"
    figure: pdr
    layout: from-zero
  - {title: IPv4 over time, type: trend, data: vpp, filter: "'IP4FWD' and '1C'"}

tables:
  - {title: VPP against OVS, type: comparison, data: vpp, base: ovs, best_worst: 3}

# pages: [release-notes.rst]
