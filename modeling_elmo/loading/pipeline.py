"""What `pipeline("token-classification")` gives for an ELMo tagger: the stock one, for whole documents."""

from collections.abc import Iterator
from typing import Any

import torch
from transformers.pipelines.token_classification import TokenClassificationPipeline

from ..model.elmo_splitting import WordSplitter
from ..text.split_text import SplitText
from .pairing import check_tokenizer, task_splitter


class ElmoTaggingPipeline(TokenClassificationPipeline):
    """It splits words and sentences as `Predictor` does, and gives each entity as the text has it."""

    tokenizer: Any
    _splitter: WordSplitter

    @classmethod
    def adopt(cls, pipeline: Any) -> None:
        """Turn a stock pipeline that was built around an ELMo tagger into one of these."""
        check_tokenizer(pipeline.model, pipeline.tokenizer)
        pipeline.__class__ = cls
        pipeline._splitter = WordSplitter(task_splitter(pipeline.model.config, pipeline.tokenizer), task_rules=True)

    def preprocess(self, sentence: Any, offset_mapping: Any = None, **params: Any) -> Iterator[Any]:  # type: ignore[override]
        if not isinstance(sentence, str) or offset_mapping is not None or params.get("is_split_into_words"):
            yield from super().preprocess(sentence, offset_mapping, **params)
            return
        text = SplitText.of(sentence, self._splitter)
        start = 0
        for words in text.sentences():
            options = {"is_split_into_words": True, "return_special_tokens_mask": True, "return_tensors": "pt"}
            offsets = torch.tensor([[(0, 0), *text.offsets[start : start + len(words)], (0, 0)]])
            start += len(words)
            place = {"offset_mapping": offsets, "sentence": sentence, "is_last": start == len(text.words)}
            yield {**self.tokenizer([words], **options), **place}

    def gather_pre_entities(self, *args: Any, **kwargs: Any) -> list[dict[str, Any]]:
        return [word | {"is_subword": False} for word in super().gather_pre_entities(*args, **kwargs)]

    def postprocess(self, all_outputs: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        text = all_outputs[0]["sentence"]
        entities = []
        words_before = 0
        for outputs in all_outputs:
            for entity in super().postprocess([outputs | {"sentence": text}], *args, **kwargs):
                index = {"index": entity["index"] + words_before} if "index" in entity else {}
                entities.append(entity | index | {"word": text[entity["start"] : entity["end"]]})
            words_before += int((outputs["special_tokens_mask"] == 0).sum())
        return entities
