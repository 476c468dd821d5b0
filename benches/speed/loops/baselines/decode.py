"""Greedy decoding at the size of GPT-2's smallest model: eagerly, and with each step a CUDA graph."""

import itertools

import torch
import torch.nn.functional as F
from harness import DEVICE, Ways, loop, noise, zeros

WIDTH, HEAD, LAYERS, WORDS = 768, 64, 12, 50257
HEADS = WIDTH // HEAD


@loop
def decode(tokens: int) -> Ways:
    seeds = itertools.count(1)

    def linear(inputs: int, outputs: int) -> tuple[torch.Tensor, torch.Tensor]:
        return noise(next(seeds) % 40, outputs, inputs) * 0.125, zeros(outputs)

    words, places = linear(WIDTH, WORDS), linear(WIDTH, tokens)[0]
    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    layers = [[linear(*shape) for shape in shapes] for _ in range(LAYERS)]
    caches = zeros(LAYERS, 2, HEADS, tokens, HEAD)
    norm = ((WIDTH,), zeros(WIDTH) + 1, zeros(WIDTH))
    token, place, text = (zeros(n, dtype=torch.long) for n in (1, 1, tokens))
    all_places = torch.arange(tokens, device=DEVICE)

    def step() -> None:
        x, is_later = words[0][token] + places[place], all_places > place
        for (qkv, project, up, down), cache in zip(layers, caches):
            three = F.linear(F.layer_norm(x, *norm), *qkv).view(3, HEADS, 1, HEAD)
            cache.index_copy_(2, place, three[1:])
            scores = (three[0] @ cache[0].mT / 8).masked_fill(is_later, -torch.inf)
            x = x + F.linear((scores.softmax(-1) @ cache[1]).view(1, WIDTH), *project)
            hidden = F.gelu(F.linear(F.layer_norm(x, *norm), *up), approximate="tanh")
            x = x + F.linear(hidden, *down)
        token.copy_(F.linear(F.layer_norm(x, *norm), *words).argmax(-1))
        text.index_copy_(0, place, token)
        place.add_(1)

    def run(one_step) -> torch.Tensor:
        token.zero_()
        place.zero_()
        for _ in range(tokens):
            one_step()
        return text

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return Ways(lambda: run(step), lambda: run(graph.replay))
