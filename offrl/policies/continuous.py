"""Policies for continuous actions."""

from collections.abc import Callable

from torch import Tensor

from offrl.nn.gaussian import squashed_sample
from offrl.policies.neural import NeuralPolicy

LATENT_CLAMP = 0.5


class ContinuousPolicy(NeuralPolicy):
    def q(self, obs: Tensor, action: Tensor) -> Tensor:
        return self.in_raw_rewards(self.run("critic", self.scaled(obs), self.in_unit_range(action)))

    def repeated(self, obs: Tensor) -> Tensor:
        """Scaled observations, each `passes` times in a row."""
        return self.scaled(obs).unsqueeze(2).expand(-1, -1, self.passes, -1).flatten(1, 2)

    def best(self, repeated: Tensor, actions: Tensor) -> Tensor:
        """Of each observation's actions, the one that the critic likes most."""
        choice = self.run("critic", repeated, actions).unflatten(1, (-1, self.passes)).argmax(2, keepdim=True)
        options = actions.unflatten(1, (-1, self.passes))
        return self.in_logged_units(options.gather(2, choice.expand(-1, -1, -1, actions.shape[-1])).squeeze(2))


class ActorPolicy(ContinuousPolicy):
    """The tanh of a network's output. Of a Gaussian actor's outputs, that uses the mean."""

    kind = "actor"

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        mean = self.run("actor", self.scaled(obs))[..., : self.spec.action_dim]
        return self.in_logged_units(mean.tanh()), state


class GaussianPolicy(ContinuousPolicy):
    """A draw from a squashed Gaussian; with `samples` above 1, the best of that many draws."""

    kind = "gaussian"

    @property
    def passes(self) -> int:
        return self.settings["samples"]

    @property
    def noise_dim(self) -> int:
        return self.passes * self.spec.action_dim

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        output = self.run("actor", self.scaled(obs)).unsqueeze(2)
        actions = squashed_sample(output, noise.unflatten(-1, (self.passes, -1)))[0].flatten(1, 2)
        return (self.in_logged_units(actions) if self.passes == 1 else self.best(self.repeated(obs), actions)), state


def generate(decoder: Callable[..., Tensor], obs: Tensor, noise: Tensor) -> Tensor:
    """An action that BCQ's generator finds likely."""
    return decoder(obs, noise.clamp(-LATENT_CLAMP, LATENT_CLAMP)).tanh()


def perturb(network: Callable[..., Tensor], obs: Tensor, action: Tensor, phi: Tensor) -> Tensor:
    return (action + phi * network(obs, action).tanh()).clamp(-1, 1)


class BCQPolicy(ContinuousPolicy):
    """The best of `samples` generated and perturbed actions, under the first critic."""

    kind = "bcq"

    @property
    def passes(self) -> int:
        return self.settings["samples"]

    @property
    def noise_dim(self) -> int:
        return self.passes * 2 * self.spec.action_dim

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        repeated, latent = self.repeated(obs), noise.unflatten(-1, (self.passes, -1)).flatten(1, 2)
        actions = generate(lambda *x: self.run("decoder", *x), repeated, latent)
        actions = perturb(lambda *x: self.run("perturbation", *x), repeated, actions, self.tensors["phi"])
        return self.best(repeated, actions), state
