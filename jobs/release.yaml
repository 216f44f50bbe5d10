description: Measure a release for its report, with NDR, PDR and MRR repeated, the studies, and soaks

repeats: 5

goals:
  search: long
  trial_duration: 30
  loss_ratio: 0.005
  width: 0.005

tests:
  - include: FUNCTEST
    repeats: 1

  - include: [PERFTEST AND NDRPDR, PERFTEST AND MRR]

  - include: STUDY
    repeats: 1

  - test:
      - 64B-1c-eth-l2xcbase-soak
      - 64B-1c-eth-l2bdbasemaclrn-soak
      - 64B-1c-ethip4-ip4base-soak
      - 78B-1c-ethip6-ip6base-soak
    repeats: 1
