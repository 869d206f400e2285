"""A FastAPI service with several workers. One pauses a refund for a question, and any of them resumes it, once.

Run it: `python examples/refund_service.py` starts three workers and plays a customer whose answer is delivered six
times at once. It needs `pip install fastapi uvicorn`. The model is scripted, and invents the order's number.

`$REFUND_STATE` is a folder that stands in for your database. `$REFUND_LEDGER` may be a `postgresql://` URL.
"""

import os
import socket
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import httpx
from fastapi import Body, FastAPI, HTTPException

import worthasking as wa

STATE = Path(os.environ.get("REFUND_STATE", "refunds"))


def refund(order_id: str) -> str:
    """Refund an order."""
    with (STATE / "paid.txt").open("a") as payments:
        print(order_id, file=payments)
    return f"Refunded {order_id}."


app = FastAPI()
gate = wa.Gate(refund, ledger=os.environ.get("REFUND_LEDGER") or STATE / "ledger.sqlite")
Words = Annotated[str, Body(embed=True)]


@app.post("/messages")
async def message(text: Words) -> dict:
    proposed = {"order_id": "A-1001"}  # from your model
    return await carry_on(await gate.ainquire(proposed, [{"role": "user", "content": text}]))


@app.post("/questions/{question_id}")
async def answer(question_id: uuid.UUID, text: Words) -> dict:
    saved = STATE / f"{question_id}.json"  # a real service also checks that it is this customer's
    if not saved.exists():
        raise HTTPException(404, "There is no such question.")
    inquiry = gate.resume(saved.read_text("utf-8"))
    inquiry.reply(inquiry.next().id, text)
    return await carry_on(inquiry)


async def carry_on(inquiry) -> dict:
    step = await gate.aadvance(inquiry)
    if isinstance(step, wa.Ask):
        question_id = uuid.uuid4()
        STATE.mkdir(exist_ok=True)
        (STATE / f"{question_id}.json").write_text(inquiry.to_json(), "utf-8")
        return {"status": "asked", "id": question_id, "text": step.text}
    outcome = await gate.aexecute(inquiry)
    return {"status": outcome.status, "text": outcome.message}  # give the message to your model


def play_customer(url: str) -> None:
    def post(path: str, text: str) -> dict:
        return httpx.post(url + path, json={"text": text}, timeout=60, trust_env=False).raise_for_status().json()

    question = post("/messages", "Please refund my order.")
    print(question["status"])
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(post, [f"/questions/{question['id']}"] * 6, ["It's B-2077."] * 6)
    print(*sorted(reply["status"] for reply in replies))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state, socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "refund_service:app", "--workers=3", "--log-level=error"]
        command += [f"--app-dir={Path(__file__).parent}", f"--fd={listener.fileno()}"]
        with subprocess.Popen(
            command, env=os.environ | {"REFUND_STATE": state}, pass_fds=[listener.fileno()]
        ) as server:
            try:
                play_customer(f"http://127.0.0.1:{listener.getsockname()[1]}")
            finally:
                server.terminate()
        print("paid:", *Path(state, "paid.txt").read_text().split())
