"""Real networks at toy size, and examples for them, with no Ray and no download."""

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import BertConfig, BertModel, GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from mocaption.config import load_config
from mocaption.datasets import read_dataset
from mocaption.training.bank import CaptionBank
from mocaption.training.corpus import Corpus, prepare
from mocaption.training.examples import make_example
from mocaption.training.schedule import Draw
from mocaption.training.starting import bank_for, start

SMALL_TRANSFORMERS = [
    f"model.{part}.{setting}"
    for part in ("motion_encoder", "decoder")
    for setting in ("width=16", "layers=1", "heads=2", "dropout=0")
]


def _byte_tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    text = (
        "a person someone walks runs jumps turns kicks waves raises forward to the left right hand steps for"
    )
    tokenizer.train_from_iterator([text], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<|endoftext|>")


def write_pretrained(folder):
    """Stand-ins for GPT-2 and Sentence-BERT, saved as the hub has them."""
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer()
    gpt2 = GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
    )
    gpt2.resid_pdrop = gpt2.embd_pdrop = gpt2.attn_pdrop = 0
    bert = BertConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    bert.intermediate_size, bert.hidden_dropout_prob, bert.attention_probs_dropout_prob = 32, 0, 0
    for name, model in (("gpt2", GPT2LMHeadModel(gpt2)), ("bert", BertModel(bert))):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    SentenceTransformer(str(folder / "bert"), device="cpu").save(
        str(folder / "sentences"), create_model_card=False
    )
    return folder


class Bench:
    """Builds any preset at toy size over the synthetic data."""

    def __init__(self, manifest, folder):
        self.manifest, self.folder = manifest, write_pretrained(folder)
        clips = [clip for clip in read_dataset(str(manifest)).clips if clip.split != "test"]
        prepared = [
            prepare(c, f"{folder}/joints/{c.id}.npy", self.config("starter"), mirror=True) for c in clips
        ]
        samples = [sample for views, _ in prepared for sample in views]
        train, val = ([sample for sample in samples if sample.split == split] for split in ("train", "val"))
        self.corpus = Corpus(train, val, np.sum([moments for _, moments in prepared], axis=0))

    def config(self, preset, *overrides):
        settings = [f"data.path={self.manifest}", f"output={self.folder}/run", *SMALL_TRANSFORMERS]
        settings.append(f"model.text_encoder.pretrained={self.folder}/sentences")
        if preset in ("kit", "humanml3d", "both57m"):
            settings.append(f"model.decoder.pretrained={self.folder}/gpt2")
        return load_config(preset, [*settings, *overrides])

    def build(self, preset, *overrides):
        config = self.config(preset, *overrides)
        model, corpus = start(config, self.corpus)
        bank = bank_for(model.eval(), corpus, config)
        if isinstance(bank, CaptionBank):
            bank.refresh(model.text_encoder.embed(bank.texts))
        return config, model, bank

    def examples(self, config, count=4):
        return [make_example(self.corpus.train, Draw(5 * index, index), config) for index in range(count)]
