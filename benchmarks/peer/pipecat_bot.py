"""The comparison bot: Pipecat's default turn-taking, Moonshine base and a prerendered reply.

Run it in a separate environment, created from requirements.txt in this directory.
"""

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator
from typing import Any

import numpy as np
import onnxruntime as ort
import soxr
from huggingface_hub import snapshot_download
from loguru import logger
from numpy.typing import NDArray
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.runner import PipelineRunner
from pipecat.pipeline.task import PipelineParams, PipelineTask
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.transports.local.audio import LocalAudioTransport, LocalAudioTransportParams
from tokenizers import Tokenizer

logger.remove()
logger.add(sys.stderr, level="WARNING")
MODEL_DIRECTORY = snapshot_download("onnx-community/moonshine-base-ONNX")
SESSION_OPTIONS = ort.SessionOptions()
SESSION_OPTIONS.intra_op_num_threads = 1
ENCODER = ort.InferenceSession(f"{MODEL_DIRECTORY}/onnx/encoder_model.onnx", SESSION_OPTIONS)
DECODER = ort.InferenceSession(
    f"{MODEL_DIRECTORY}/onnx/decoder_model_merged_quantized.onnx", SESSION_OPTIONS
)
TOKENIZER = Tokenizer.from_file(f"{MODEL_DIRECTORY}/tokenizer.json")
KV_CACHE_INPUT_NAMES = [node.name for node in DECODER.get_inputs() if node.name.startswith("past")]
REPLY_TEXT = "Okay and where would you like to go on the bus today"


def transcribe_audio(samples: NDArray[Any]) -> str:
    hidden = ENCODER.run(None, {"input_values": samples[None]})[0]
    kv_cache, token_ids = {name: np.zeros((1, 8, 0, 52), "f") for name in KV_CACHE_INPUT_NAMES}, [1]
    for step in range(len(samples) * 7 // 16000 + 4):
        inputs = {"input_ids": np.array([token_ids[-1:]]), "use_cache_branch": np.array([step > 0])}
        logits, *cache = DECODER.run(None, {**inputs, **kv_cache, "encoder_hidden_states": hidden})
        kv_cache.update(
            (name, value)
            for name, value in zip(KV_CACHE_INPUT_NAMES, cache, strict=True)
            if step == 0 or "decoder" in name
        )
        token_ids.append(int(logits[0, -1].argmax()))
        if token_ids[-1] == 2:
            break
    return str(TOKENIZER.decode(token_ids))


class MoonshineSttService(SegmentedSTTService):  # type: ignore[misc]
    wants_wav_segments = False

    async def run_stt(self, audio: bytes) -> AsyncIterator[Any]:
        samples = np.frombuffer(audio, np.int16).astype("f") / 32768
        if text := await asyncio.to_thread(transcribe_audio, samples):
            print(json.dumps({"user": {"text": text}}), flush=True)
            yield frames.TranscriptionFrame(text, "", "")


class FixedReplyProcessor(FrameProcessor):  # type: ignore[misc]
    wav = subprocess.check_output(["espeak-ng", "--stdout", REPLY_TEXT])
    pcm = soxr.resample(np.frombuffer(wav[44:], np.int16), 22050, 16000)
    pcm = pcm[np.flatnonzero(abs(pcm) > 300)[0] :].tobytes()

    async def process_frame(self, frame: Any, direction: Any) -> None:
        await super().process_frame(frame, direction)
        if not isinstance(frame, frames.LLMContextFrame):
            await self.push_frame(frame, direction)
        if isinstance(frame, frames.LLMContextFrame | frames.StartFrame):
            await self.push_frame(frames.TTSStartedFrame())
            await self.push_frame(frames.TTSAudioRawFrame(self.pcm, 16000, 1))
            await self.push_frame(frames.TTSStoppedFrame())


async def main() -> None:
    transcribe_audio(np.zeros(16000, "f"))
    transport = LocalAudioTransport(
        LocalAudioTransportParams(audio_in_enabled=True, audio_out_enabled=True)
    )
    turn_taking = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    user_aggregator = LLMContextAggregatorPair(LLMContext(), user_params=turn_taking).user()
    pipeline = Pipeline(
        [
            transport.input(),
            MoonshineSttService(sample_rate=16000),
            user_aggregator,
            FixedReplyProcessor(),
            transport.output(),
        ]
    )
    parameters = PipelineParams(audio_in_sample_rate=16000, audio_out_sample_rate=16000)
    await PipelineRunner().run(PipelineTask(pipeline, params=parameters))


asyncio.run(main())
