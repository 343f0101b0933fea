"""An instruction-tuned language model that runs in this process. It loads only if a reply is not cached."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mocaption.database.catalogue import batches
from mocaption.database.llm import Conversation
from mocaption.errors import MocaptionError

BATCH = 16
MAX_NEW_TOKENS = 96


class LocalLlm:
    def __init__(self, name: str) -> None:
        folder = Path(name).expanduser()
        self._name = str(folder.resolve()) if folder.is_dir() else name
        # A folder may be trained further, and is then another model.
        changed = max((file.stat().st_mtime_ns for file in folder.glob("*.safetensors")), default="the hub")
        self.identity = f"{self._name} as of {changed}"

    def replies(self, conversations: Sequence[Conversation]) -> Iterator[tuple[int, str]]:
        tokenizer, model = self._loaded
        for batch in batches(range(len(conversations)), BATCH):
            prompts = tokenizer.apply_chat_template(
                [conversations[index] for index in batch],
                add_generation_prompt=True,
                padding=True,
                return_dict=True,
                return_tensors="pt",
            ).to(model.device)
            written = model.generate(
                **prompts, max_new_tokens=MAX_NEW_TOKENS, do_sample=False, pad_token_id=tokenizer.pad_token_id
            )
            new = written[:, prompts["input_ids"].shape[1] :]
            yield from zip(batch, tokenizer.batch_decode(new, skip_special_tokens=True), strict=True)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from mocaption.pretrained import without_progress_bars

        device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
        try:
            tokenizer = AutoTokenizer.from_pretrained(
                self._name, padding_side="left", trust_remote_code=False
            )
            if not tokenizer.chat_template:
                raise MocaptionError(f"{self._name} has no chat template; choose an instruction-tuned model")
            with without_progress_bars():
                model = AutoModelForCausalLM.from_pretrained(
                    self._name, dtype=dtype, use_safetensors=True, trust_remote_code=False
                )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise MocaptionError(f"{self._name} can't be loaded as a language model: {cause}") from error
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer, model.to(device).eval()
