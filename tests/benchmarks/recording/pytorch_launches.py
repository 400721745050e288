"""What recording adds to a PyTorch launch, beside Nsight Systems without stacks. Needs a GPU.

usage: pytorch_launches.py STREAMSCOPE PATH_OF_NSYS [ROUNDS]
"""
import json
import statistics
import subprocess
import sys
import tempfile
import time

LAUNCHES = 300


def measure():
    """Microseconds a launch: from a shallow stack, from inside eight modules, and with autograd's thread."""
    import torch

    class Chain(torch.nn.Module):
        def forward(self, x, count=LAUNCHES):
            for _ in range(count):
                x = x * 1.0
            return x

    chain = nested = Chain()
    for _ in range(7):
        nested = torch.nn.Sequential(nested)
    x = torch.zeros(256, device="cuda")
    weight = torch.zeros(256, device="cuda", requires_grad=True)
    cases = {"shallow": lambda: chain.forward(x), "nested": lambda: nested(x),
             "backward": lambda: chain.forward(weight, LAUNCHES // 2).backward(x)}
    costs = {}
    for name, step in cases.items():
        times = []
        for _ in range(9):
            start = time.perf_counter()
            for _ in range(15):
                step()
            torch.cuda.synchronize()
            times.append((time.perf_counter() - start) * 1e6 / 15 / LAUNCHES)
        costs[name] = statistics.median(times)
    print("result", json.dumps(costs))


def compare(streamscope, nsys, rounds="5"):
    with tempfile.TemporaryDirectory() as folder:
        ways = {"alone": [], "record": [streamscope, "record", "-o", f"{folder}/run.sscope", "--"],
                "Nsight Systems": [nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none",
                                   "-f", "true", "-o", f"{folder}/peer"]}
        results = {way: [] for way in ways}
        for _ in range(int(rounds)):
            for way, words in ways.items():
                output = subprocess.run([*words, sys.executable, __file__], stdout=subprocess.PIPE, text=True)
                line = output.stdout.partition("result ")[2].splitlines()[0]
                print(f"  {way}: {line}", flush=True)
                results[way].append(json.loads(line))
    for case in results["alone"][0]:
        alone, ours, peer = (statistics.median(each[case] for each in results[way]) for way in ways)
        print(f"{case}: {alone:.2f} µs alone, record adds {ours - alone:.2f}, Nsight Systems {peer - alone:.2f}")


if __name__ == "__main__":
    compare(*sys.argv[1:]) if sys.argv[1:] else measure()
