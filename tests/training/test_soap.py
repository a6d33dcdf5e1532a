import pytest
import torch

from card_tennis_training import soap
from card_tennis_training.soap import Soap


def fitted(make_optimizer, updates=200):
    """A linear fit whose inputs vary a thousand times less in some directions than in others."""
    generator = torch.Generator().manual_seed(0)
    turn = torch.linalg.qr(torch.randn(8, 8, generator=generator)).Q
    inputs = torch.randn(256, 8, generator=generator) * torch.logspace(0, -3, 8) @ turn
    truth = torch.randn(3, 8, generator=generator)
    weight, bias = torch.zeros(3, 8, requires_grad=True), torch.zeros(3, requires_grad=True)
    optimizer = make_optimizer([weight, bias])
    for _ in range(updates):
        optimizer.zero_grad()
        ((inputs @ (weight - truth).T + bias - 1) ** 2).mean().backward()
        optimizer.step()
    return torch.column_stack([weight - truth, bias - 1]).detach()


def adam(parameters):
    return torch.optim.Adam(parameters, 0.05, betas=(0.9, 0.99), eps=1e-7)


def test_it_learns_the_faint_directions_that_adam_leaves():
    assert fitted(lambda parameters: Soap(parameters, 0.05)).norm() < 0.6 * fitted(adam).norm()


def test_on_a_layer_too_wide_to_turn_it_is_adam(monkeypatch):
    monkeypatch.setattr(soap, "_WIDEST", 2)
    assert fitted(lambda parameters: Soap(parameters, 0.05), 30) == pytest.approx(fitted(adam, 30), abs=1e-4)


def test_weight_decay_shrinks_the_weights_and_spares_the_biases():
    weight, bias = torch.ones(2, 3, requires_grad=True), torch.ones(2, requires_grad=True)
    weight.grad, bias.grad = torch.zeros(2, 3), torch.zeros(2)
    Soap([weight, bias], 0.1, weight_decay=0.5).step()
    assert (weight.unique().item(), bias.unique().item()) == pytest.approx((0.95, 1))
