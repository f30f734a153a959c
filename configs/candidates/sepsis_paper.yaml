# The 539 candidates of the SSR paper, as far as its grid is known.
# Epochs over half of 1,000 patients become steps: 25 batches of transitions, 125 of four episodes, or one full batch.
name: sepsis_paper
families:
  bc:
    set: {greedy: false}
    vary: {hidden: &hidden [[32], [64], [32, 32], [64, 64]], steps: [375, 500]}
  pois:
    set: &full {batch: 512, objective: wis, lr: 1e-4}
    vary: &full_grid {hidden: *hidden, steps: [15, 20], safety: [0, 0.01, 0.05], ess_penalty: [0, 0.01, 0.05]}
  bc_pg:
    set: *full
    vary: *full_grid
  mini_pois:
    algo: pois
    set: &mini {batch: 4, objective: is, clip: 100, lr: 3e-4}
    vary: &mini_grid {hidden: *hidden, steps: [1875, 2500], safety: [0, 0.01, 0.05], ess_penalty: [0, 0.01, 0.05]}
  mini_bc_pg:
    algo: bc_pg
    set: *mini
    vary: *mini_grid
  bcq:
    set: &q {batch: 256, lr: 3e-4, tau: 0.005, standardise: extreme}
    vary: {hidden: &widths [[32, 32], [64, 64], [128, 128]], steps: [375, 500, 625], threshold: [0.1, 0.3, 0.5]}
  mbs_qi:
    set: *q
    vary: {hidden: *widths, steps: [375, 500, 625], threshold: [0.1, 0.3, 0.5], min_count: [1, 2, 4]}
  p_mdp:
    vary: {resample: [15, 20, 25], pessimism: [0, 0.25, 0.5, 0.75, 1], models: [3, 5, 7], temperature: [0.05, 0.1, 0.2]}
