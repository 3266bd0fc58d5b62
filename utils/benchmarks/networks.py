"""Networks that no library of models has, in PyTorch."""

import itertools

import torch
from torch import nn


class Recurrent(nn.Module):
    """Classifies a sequence by a recurrent layer's last step."""

    def __init__(self, layer: nn.RNNBase, classes: int) -> None:
        super().__init__()
        self.layer = layer
        self.head = nn.Linear(layer.hidden_size * (1 + layer.bidirectional), classes)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.head(self.layer(steps)[0][:, -1])
        return scores


def convolve_twice(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(
            layer
            for channels in (inputs, outputs)
            for layer in (
                nn.Conv2d(channels, outputs, 3, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            )
        )
    )


class UNet(nn.Module):
    """One level of a U-Net, around the `depth` levels below it."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.first = convolve_twice(inputs, width)
        self.below = None
        if depth:
            self.below = nn.Sequential(
                nn.MaxPool2d(2),
                UNet(width, 2 * width, depth - 1),
                nn.ConvTranspose2d(2 * width, width, 2, stride=2),
            )
            self.last = convolve_twice(2 * width, width)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features: torch.Tensor = self.first(image)
        if self.below:
            features = self.last(torch.cat([features, self.below(features)], 1))
        return features


class Decoder(nn.Module):
    """One step of a language model. Its input is each layer's keys and values."""

    def __init__(self, layers: int, heads: int, width: int, words: int) -> None:
        super().__init__()
        self.heads = heads
        self.token = nn.Linear(width // heads, width)
        self.norm = nn.LayerNorm(width)
        self.before = nn.ModuleList(nn.Linear(width, 3 * width) for _ in range(layers))
        self.after = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.mix = nn.ModuleList(
            perceptron(width, 4 * width, width) for _ in range(layers)
        )
        self.words = nn.Linear(width, words)

    def forward(self, cache: torch.Tensor) -> tuple[torch.Tensor, ...]:
        batch = cache.shape[0]
        state, grown = self.token(cache[:, 0, 0, 0, -1]), []
        for layer, before in enumerate(self.before):
            parts = before(self.norm(state)).view(batch, 3, self.heads, 1, -1)
            keys = torch.cat([cache[:, layer, 0], parts[:, 1]], 2)
            values = torch.cat([cache[:, layer, 1], parts[:, 2]], 2)
            seen = nn.functional.scaled_dot_product_attention(parts[:, 0], keys, values)
            state = state + self.after[layer](seen.reshape(batch, -1))
            state = state + self.mix[layer](self.norm(state))
            grown += [keys, values]
        return self.words(self.norm(state)), *grown


def perceptron(*widths: int) -> nn.Module:
    layers = [
        layer
        for inputs, outputs in itertools.pairwise(widths)
        for layer in (nn.Linear(inputs, outputs), nn.ReLU())
    ]
    return nn.Sequential(*layers[:-1])


NETWORKS = {
    "lstm": lambda: Recurrent(nn.LSTM(40, 128, 2, batch_first=True), 12),
    "gru": lambda: Recurrent(
        nn.GRU(80, 256, 2, batch_first=True, bidirectional=True), 30
    ),
    "decoder": lambda: Decoder(6, 8, 512, 8000),
    "mlp": lambda: perceptron(64, 128, 64, 8),
    "unet": lambda: nn.Sequential(UNet(3, 32, 4), nn.Conv2d(32, 2, 1)),
}
