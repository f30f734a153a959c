"""Each learner's losses against its equations, worked in NumPy on one small batch.

Learning rates are 0, so that every term sees the same weights. Targets are moved away from their networks first.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import episodes_of, flat_logs, learner_of, options
from scipy.special import expit, log_softmax, logsumexp
from scipy.stats import norm

from offrl.nn.network import Target

GAMMA = 0.99


def function(network, weights=None):
    """A network as plain NumPy. Its copies' outputs stand side by side."""
    flat = (network if weights is None else weights).weights[0].double().numpy().copy()

    def run(*inputs):
        outputs, position = [], 0
        while position < len(flat):
            x = np.concatenate(inputs, -1)
            for layer, (width, out) in enumerate(pairwise(network.sizes)):
                if layer and network.activation == "norm_relu":
                    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
                if layer:
                    x = x * norm.cdf(x) if network.activation == "gelu" else np.maximum(x, 0)
                end = position + width * out
                x, position = x @ flat[position:end].reshape(width, out) + flat[end : end + out], end + out
            outputs.append(x)
        return np.concatenate(outputs, -1)

    return run


def one_update(name, discrete=False, prepare=None, **changes):
    """The learner's networks (`x` and `x_target`), its batch, the noise that it drew in order, and its metrics."""
    rates = {key: 0.0 for key in options("algo", name) if key.endswith("lr") and not (discrete and key == "actor_lr")}
    learner, rng = learner_of(name, episodes_of(flat_logs(discrete)), **rates | changes)
    found, noise = {"learner": learner}, []
    for key, part in vars(learner).items():
        if isinstance(part, Target):
            part.weights += 0.1 * rng.normal_like(part.weights)
            found[key] = function(part._network, part)
        elif hasattr(part, "activation"):
            found[key] = function(part)
    if prepare:
        prepare(learner, rng)
    batch = learner.sample(rng)

    def recording(draw):
        return lambda *shape: noise.append(draw(*shape)) or noise[-1]

    rng.normal, rng.signed_uniform = recording(rng.normal), recording(rng.signed_uniform)
    metrics = {key: value.item() for key, value in learner.update(batch, rng, learner.period - 1).items()}
    names = {"s": "obs", "a": "action", "r": "reward", "s2": "next_obs", "c": "continues", "row": "row"}
    found |= {short: getattr(batch, full)[0].numpy() for short, full in names.items() if hasattr(batch, full)}
    return SimpleNamespace(**found, batch=batch, noise=[draw[0].numpy() for draw in noise], metrics=metrics)


def check(u, **expected):
    assert {key: u.metrics[key] for key in expected} == pytest.approx(expected, rel=1e-4, abs=1e-5)


def least(q):
    return q.min(-1, keepdims=True)


def td(u, next_value):
    return ((u.critics(u.s, u.a) - (u.r + GAMMA * u.c * next_value)) ** 2).mean(0).sum()


def gaussian(output):
    mean, log_std = np.split(output, 2, -1)
    return mean, np.exp(log_std.clip(-5, 2))


def squashed(output, noise):
    mean, std = gaussian(output)
    raw = mean + std * noise
    return np.tanh(raw), (norm.logpdf(raw, mean, std) - np.log(1 - np.tanh(raw) ** 2)).sum(-1, keepdims=True)


def best_mixed(q, samples):
    return (0.75 * q.min(-1) + 0.25 * q.max(-1)).reshape(-1, samples).max(1, keepdims=True)


def test_bc():
    u = one_update("bc")
    check(u, actor_loss=((np.tanh(u.actor(u.s)) - u.a) ** 2).mean())
    u = one_update("bc", discrete=True)
    check(u, actor_loss=-np.take_along_axis(log_softmax(u.actor(u.s), 1), u.a, 1).mean())


def test_ddpg():
    u = one_update("ddpg")
    u.critics = u.critic
    next_value = u.critic_target(u.s2, np.tanh(u.actor_target(u.s2)))
    check(u, critic_loss=td(u, next_value), actor_loss=-u.critic(u.s, np.tanh(u.actor(u.s))).mean())


def smoothed_action(u):
    return (np.tanh(u.actor_target(u.s2)) + (0.2 * u.noise[0]).clip(-0.5, 0.5)).clip(-1, 1)


def test_td3_bc():
    u = one_update("td3_bc")
    q = u.critics(u.s, action := np.tanh(u.actor(u.s)))[:, 0]
    actor_loss = -2.5 / np.abs(q).mean() * q.mean() + ((action - u.a) ** 2).mean()
    check(u, critic_loss=td(u, least(u.critics_target(u.s2, smoothed_action(u)))), actor_loss=actor_loss)


def test_rebrac():
    u = one_update("rebrac", actor_beta=0.3, critic_beta=0.7)
    logged, following = flat_logs()["actions"], smoothed_action(u)
    logged = 2 * (logged - logged.min(0)) / np.ptp(logged, axis=0) - 1
    distance = ((following - logged[(u.row + 1) % len(logged)]) ** 2).sum(1) * (u.row % 8 != 7)
    q = least(u.critics(u.s, action := np.tanh(u.actor(u.s))))
    actor_loss = 0.3 * ((action - u.a) ** 2).sum(1).mean() - q.mean() / np.abs(q).mean()
    next_value = least(u.critics_target(u.s2, following)) - 0.7 * distance[:, None]
    check(u, critic_loss=td(u, next_value), actor_loss=actor_loss)


def test_bcq():
    u = one_update("bcq")
    encoder, decoder = function(u.learner.vae.encoder), function(u.learner.vae.decoder)
    mean, log_std = np.split(encoder(u.s, u.a), 2, 1)
    rebuilt = np.tanh(decoder(u.s, mean + np.exp(log_std) * u.noise[0]))
    divergence = 0.5 * (mean**2 + np.exp(2 * log_std) - 1 - 2 * log_std)

    def act(network, obs, noise):
        action = np.tanh(decoder(obs, noise.clip(-0.5, 0.5)))
        return (action + 0.05 * np.tanh(network(obs, action))).clip(-1, 1)

    s2 = u.s2.repeat(10, 0)
    check(
        u,
        vae_loss=((rebuilt - u.a) ** 2).mean() + 0.5 * divergence.mean(),
        critic_loss=td(u, best_mixed(u.critics_target(s2, act(u.perturbation_target, s2, u.noise[1])), 10)),
        actor_loss=-u.critics(u.s, act(u.perturbation, u.s, u.noise[2]))[:, 0].mean(),
    )


def soft_losses(u):
    """With the temperature at its start, 1."""
    following, next_log_prob = squashed(u.actor(u.s2), u.noise[0])
    action, log_prob = squashed(u.actor(u.s), u.noise[-1])
    next_q = least(u.critics_target(u.s2, following))
    return next_q, next_log_prob, (log_prob - least(u.critics(u.s, action))).mean()


def test_sac():
    u = one_update("sac")
    next_q, next_log_prob, actor_loss = soft_losses(u)
    check(u, critic_loss=td(u, next_q - next_log_prob), actor_loss=actor_loss)


def test_the_temperature_falls_while_entropy_is_above_its_target():
    assert one_update("sac", actor_lr=0.01).learner.temperature.value().item() == pytest.approx(np.exp(-0.01))


def test_cql():
    u = one_update("cql", alpha=3.0, samples=2)
    next_q, _, actor_loss = soft_losses(u)
    drawn = [(u.noise[1][:, j], -2 * np.log(2)) for j in range(2)]
    drawn += [squashed(u.actor(s), noise[:, j]) for s, noise in zip((u.s, u.s2), u.noise[2:4]) for j in range(2)]
    gap = logsumexp([u.critics(u.s, action) - log_prob for action, log_prob in drawn], 0) - u.critics(u.s, u.a)
    check(u, critic_loss=td(u, next_q) + 3 * gap.mean(0).sum(), actor_loss=actor_loss)


def test_edac():
    u = one_update("edac", eta=2.0, critics=3, hidden=[32, 32])
    next_q, next_log_prob, actor_loss = soft_losses(u)
    slopes = np.stack([u.critics(u.s, u.a + step) - u.critics(u.s, u.a - step) for step in 1e-7 * np.eye(2)], -1)
    units = slopes / np.linalg.norm(slopes, axis=-1, keepdims=True)
    cosines = sum((units[:, i] * units[:, j]).sum(-1) for i in range(3) for j in range(3) if i != j)
    check(u, critic_loss=td(u, next_q - next_log_prob) + 2.0 / 2 * cosines.mean(), actor_loss=actor_loss)


def weighted_cloning(u, advantage):
    log_prob = norm.logpdf(u.a, np.tanh(function(u.learner.actor.mean)(u.s))).sum(1, keepdims=True)
    return -(np.minimum(np.exp(30 * advantage), 100) * log_prob).mean()


def test_iql():
    u = one_update("iql", beta=30.0)
    advantage = least(u.critics_target(u.s, u.a)) - u.value(u.s)
    value_loss = (np.where(advantage < 0, 0.3, 0.7) * advantage**2).mean()
    check(u, value_loss=value_loss, critic_loss=td(u, u.value(u.s2)), actor_loss=weighted_cloning(u, advantage))


def test_awac():
    u = one_update("awac", beta=30.0)
    mean = function(u.learner.actor.mean)
    following, action = ((np.tanh(mean(s)) + noise).clip(-1, 1) for s, noise in zip((u.s2, u.s), u.noise))
    advantage = least(u.critics(u.s, u.a)) - least(u.critics(u.s, action))
    check(u, critic_loss=td(u, least(u.critics_target(u.s2, following))), actor_loss=weighted_cloning(u, advantage))


def test_bear():
    u = one_update("bear", warm_up=0.0, target_samples=3, sigma=2.0)
    mean, std = gaussian(u.actor(u.s2)[:, None])
    next_q = u.critics_target(u.s2.repeat(3, 0), np.tanh(mean + std * u.noise[1]).reshape(-1, 2))
    likely = function(u.learner.vae.decoder)(u.s.repeat(4, 0), u.noise[2].clip(-0.5, 0.5)).reshape(-1, 4, 2)
    mean, std = gaussian(u.actor(u.s)[:, None])
    drawn = mean + std * u.noise[3]

    def kernel(xs, ys):
        return np.mean([np.exp(-np.abs(x - y).sum() / 4) for x in xs for y in ys])

    mmd = [np.sqrt(kernel(x, x) + kernel(y, y) - 2 * kernel(x, y) + 1e-6) for x, y in zip(drawn, likely)]
    actor_loss = np.mean(mmd) - 0.05 - least(u.critics(u.s, np.tanh(drawn[:, 0]))).mean()
    check(u, critic_loss=td(u, best_mixed(next_q, 3)), actor_loss=actor_loss)


def test_brac_v():
    u = one_update("brac_v", warm_up=0.0, alpha=2.0)

    def draw(obs, noise):
        ours, theirs = (torch.distributions.Normal(*map(torch.tensor, gaussian(f(obs)))) for f in (u.actor, u.clone))
        divergence = torch.distributions.kl_divergence(ours, theirs).sum(1, keepdim=True).numpy()
        return np.tanh(ours.loc.numpy() + ours.scale.numpy() * noise), divergence

    (following, next_divergence), (action, divergence) = draw(u.s2, u.noise[0]), draw(u.s, u.noise[1])
    critic_loss = td(u, least(u.critics_target(u.s2, following)) - 2 * next_divergence)
    check(u, critic_loss=critic_loss, actor_loss=(2 * divergence - least(u.critics(u.s, action))).mean())


def fill_rollouts(learner, rng):
    for part in learner.rollouts.all():
        part.copy_(rng.normal_like(part).tanh())
    learner.rollouts.outcome[..., 1:] = (learner.rollouts.outcome[..., 1:] > -0.5).float()
    learner.rollouts.count.fill_(12)


def test_mopo():
    u = one_update("mopo", prepare=fill_rollouts)
    next_q, next_log_prob, actor_loss = soft_losses(u)
    check(u, critic_loss=td(u, next_q - next_log_prob), actor_loss=actor_loss)


def test_maple():
    u = one_update("maple", prepare=fill_rollouts)
    obs, action, outcome, state = (part[0].numpy() for part in u.batch)

    def features(extractor, h):
        w_x, b_x, w_h, b_h, w_z, b_z = np.split(extractor.weights[0].numpy(), np.cumsum([90, 18, 108, 18, 18]))
        for t in range(4):
            x, g = np.c_[obs[:, t], action[:, t]] @ w_x.reshape(5, 18) + b_x, h @ w_h.reshape(6, 18) + b_h
            reset, keep = np.split(expit(x + g)[:, :12], 2, 1)
            h = keep * h + (1 - keep) * np.tanh(x[:, 12:] + reset * g[:, 12:])
            yield np.c_[np.tanh(h @ w_z.reshape(6, 3) + b_z), obs[:, t]]

    seen = np.stack(list(features(u.learner.critic_extractor, state[:, 6:])), 1)
    chosen, log_prob = squashed(
        u.actor(np.stack(list(features(u.learner.actor_extractor, state[:, :6])), 1)), u.noise[0]
    )
    reward, continues, valid = np.split(outcome, 3, -1)
    target = reward + GAMMA * continues * (least(u.critics_target(seen, chosen)) - log_prob)[:, 1:]
    critic_loss = (valid * (u.critics(seen[:, :-1], action[:, 1:]) - target) ** 2).sum() / valid.sum()
    actor_loss = (valid * (log_prob - least(u.critics(seen, chosen)))[:, :-1]).sum() / valid.sum()
    check(u, critic_loss=critic_loss, actor_loss=actor_loss)


def double_q_loss(u, allowed=True, otherwise=0.0):
    best = np.where(allowed, u.critic(u.s2), -np.inf).argmax(1)[:, None]
    value = np.take_along_axis(u.critic_target(u.s2), best, 1)
    value = np.where(np.any(allowed & np.ones((len(best), 3), bool), 1, keepdims=True), value, otherwise)
    error = np.abs(np.take_along_axis(u.critic(u.s), u.a, 1) - u.r - GAMMA * u.c * value)
    return np.where(error < 1, error**2 / 2, error - 0.5).mean()


def test_discrete_cql():
    u = one_update("cql", discrete=True)
    q = u.critic(u.s)
    check(u, critic_loss=double_q_loss(u), penalty=(logsumexp(q, 1) - q[np.arange(len(q)), u.a[:, 0]]).mean())


def test_discrete_bcq():
    u = one_update("bcq", discrete=True, threshold=0.8)
    chances = np.exp(log_softmax(u.imitator(u.s2), 1))
    allowed = chances / chances.max(1, keepdims=True) > 0.8
    assert not allowed.all()
    check(u, critic_loss=double_q_loss(u, allowed))


def test_mbs_qi():
    u, logs = one_update("mbs_qi", discrete=True, threshold=0.0, min_count=6), flat_logs(discrete=True)
    following = logs["observations"][u.row + (u.row % 8 != 7)]
    counts = np.array(
        [np.bincount(logs["actions"][(logs["observations"] == s).all(1)], minlength=3) for s in following]
    )
    check(u, critic_loss=double_q_loss(u, counts >= 6, logs["rewards"].reshape(-1, 8).sum(1).min()))


def test_pois():
    u, logs = one_update("pois", discrete=True, safety=0.0), flat_logs(discrete=True)
    alike = (logs["observations"][u.row, None] == logs["observations"]).all(-1)
    logged = (alike & (logs["actions"] == u.a)).sum(1) / alike.sum(1)
    ratios = np.exp(np.take_along_axis(log_softmax(u.actor(u.s), 1), u.a, 1))[:, 0] / logged
    weights, returns = ratios.reshape(-1, 8).prod(1), u.r.reshape(-1, 8).sum(1)
    check(u, estimate=weights @ returns / weights.sum())
