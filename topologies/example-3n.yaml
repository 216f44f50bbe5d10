# A real lab of three machines behind a jump host, with a double link between the DUTs.
#
#   TG ---- west ---- DUT1 ==== core1, core2 ==== DUT2 ---- east ---- TG
metadata:
  name: example-3n

# Keys that start with "x-" are ignored, so they can hold anchors for what repeats.
x-login: &login
  username: bench  # the key comes from the SSH agent or ~/.ssh/config
  jump: bench@gateway.lab.example:2222
x-dut-nic: &dut-nic
  model: Intel-E810XXV
  driver: ice
x-tg-nic: &tg-nic
  model: Intel-XXV710  # the ends of a cable may differ; the slower one sets the line rate
  driver: i40e

nodes:
  TG:
    <<: *login
    type: TG
    subtype: TREX
    host: tg.lab.example
    trex:
      dir: /opt/trex  # the folder of _t-rex-64
      cores: 4
    interfaces:
      port1: {<<: *tg-nic, pci_address: "0000:3b:00.0", link: west}
      port2: {<<: *tg-nic, pci_address: "0000:3b:00.1", link: east}

  DUT1:
    <<: *login
    type: DUT
    host: dut1.lab.example
    programs:
      dpdk-testpmd: /opt/dpdk/bin/dpdk-testpmd  # only for what is not on PATH
    interfaces:
      port1: {<<: *dut-nic, pci_address: "0000:31:00.0", link: west}
      # A test of a single link uses core1. One of a double link uses both.
      port2: {<<: *dut-nic, pci_address: "0000:31:00.1", link: core1}
      port3: {<<: *dut-nic, pci_address: "0000:31:00.2", link: core2}

  DUT2:
    <<: *login
    type: DUT
    host: dut2.lab.example
    interfaces:
      port1: {<<: *dut-nic, pci_address: "0000:31:00.0", link: east}
      port2: {<<: *dut-nic, pci_address: "0000:31:00.1", link: core1}
      port3: {<<: *dut-nic, pci_address: "0000:31:00.2", link: core2}
