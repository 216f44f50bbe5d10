# A real lab of two machines, joined by two cables. Copy it, edit it, and run `nodrop check` on the copy.
#
#   TG port1 ---- link1 ---- port1 DUT1
#   TG port2 ---- link2 ---- port2 DUT1
metadata:
  name: example-2n  # results are filed under this name, so keep it stable

nodes:
  TG:
    type: TG
    # With no secret here, the SSH agent and ~/.ssh/config serve.
    host: tg.lab.example
    username: bench
    interfaces:
      # Linux interfaces, as `ip link` shows them. A NIC that nodrop does not know needs a speed.
      port1: {interface: ens1f0, link: link1, speed: 10G}
      port2: {interface: ens1f1, link: link2, speed: 10G}

  DUT1:
    type: DUT
    host: dut1.lab.example
    username: bench
    password: {env: LAB_PASSWORD}  # or: key_file: ~/.ssh/id_ed25519
    cpus: 2-15                     # tests leave the other CPUs alone
    interfaces:
      port1:
        pci_address: "0000:18:00.0"  # from `lspci -D`
        mac_address: "02:00:00:00:01:01"
        driver: i40e                 # the kernel's driver for this device
        model: Intel-X710            # implies the line rate, and is what --nic selects
        link: link1                  # both ends of a cable have the same link name
      port2:
        pci_address: "0000:18:00.1"
        mac_address: "02:00:00:00:01:02"
        driver: i40e
        model: Intel-X710
        link: link2
