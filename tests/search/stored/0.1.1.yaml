name: s
base: {epochs: 1, momentum: 0.5}
across: {width: [8, 16]}
arms:
  baseline: {}
  tuned:
    search: {optimizer: [adam, sgd], lr: {low: 0.001, high: 0.1}}
  shared:
    ablate: {momentum: [0, 0.99]}
    search: {optimizer: [adam, sgd], lr: {low: 0.002, high: 0.2}}
budget: 2
seeds: 2
