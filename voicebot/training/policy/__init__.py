"""Policy training: the torch network, imitation, PPO and GP-SARSA."""
