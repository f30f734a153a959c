# Planners that look 1 to 6 steps ahead. Only the last can see the chain's prize.
name: chain
families:
  planner:
    set: {min_count: 1, min_share: 0}  # their discount makes the shortest way to the prize the best
    vary: {lookahead: [1, 2, 3, 4, 5, 6]}
