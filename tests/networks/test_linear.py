from contextlib import nullcontext

import pytest
import torch
from transformers import AutoModel, GPT2Config, LlamaConfig

from mocaption.models.linear import FastLinears

SIZES = {"vocab_size": 8, "hidden_size": 512, "num_hidden_layers": 1, "num_attention_heads": 4}


@pytest.mark.parametrize("architecture", [GPT2Config(**SIZES), LlamaConfig(**SIZES, intermediate_size=512)])
def test_fast_linears_give_the_same_outputs_and_gradients(architecture):
    torch.manual_seed(0)
    model, rows, weights = AutoModel.from_config(architecture).eval(), *torch.randn(2, 3, 40, 512)

    def run(mode):
        with mode:
            output = model(inputs_embeds=rows).last_hidden_state
        return output, torch.autograd.grad(output, list(model.parameters()), weights, allow_unused=True)

    torch.testing.assert_close(run(FastLinears()), run(nullcontext()), atol=1e-3, rtol=1e-3)
