"""Python programs on top of fake_cuda.cpp, for the real recorder to read a real interpreter's stacks.

usage: python_program.py LIBRARY CASE [SECONDS]

Each mark() makes a call whose size is its serial number, and prints that number with the stack that the
interpreter itself reports. Libraries are played by code that is compiled under their files' names.
"""
import asyncio
import ctypes
import gc
import itertools
import os
import random
import signal
import sys
import threading
import time
import types

if sys.argv[2] == "greenlets":
    import greenlet  # Before the library below loads a C++ runtime that is too old for it.

cuda = ctypes.CDLL(sys.argv[1])
cuda_with_gil = ctypes.PyDLL(sys.argv[1])
serials = itertools.count(1)
PACKAGES = "/env/lib/python3.0/site-packages/"


def module(file, source, **names):
    names = {**globals(), **names}
    exec(compile(source, file, "exec"), names)
    return types.SimpleNamespace(**names)


torch = module(PACKAGES + "torch/__init__.py", r'''
def expect(shown=(__file__, "/own code/")):
    serial, frame, frames = next(serials), sys._getframe(), []
    while frame and len(frames) < 16:
        code = frame.f_code
        if code.co_filename.startswith(shown):
            frames.append(f"{code.co_name}(), {os.path.normpath(code.co_filename)}:{frame.f_lineno}")
        frame = frame.f_back
    os.write(1, ("\t".join([str(serial), *frames]) + "\n").encode())
    return serial

def mark(library=cuda, **options):
    library.allocate(expect(**options))
''')
mark = torch.mark
autograd = module(PACKAGES + "torch/autograd/__init__.py",
                  "def backward(): cuda.allocateOnWorker(torch.expect())")


def plain():
    class Model:
        def __init__(self):
            mark()

        @property
        def loss(self):
            return mark(cuda_with_gil)

        def __del__(self):
            mark()

    for _ in range(100):  # Often enough for the interpreter to specialize and inline the calls.
        Model().loss
        [mark() for _ in range(2)]
        sorted([1], key=lambda _: mark())
    try:
        raise KeyError("a secret value")
    except KeyError:
        mark()


def wait():
    cuda.readValue()


def libraries():
    """Each size is that of a call which names another library line, or none."""
    glue = module(PACKAGES + "torch/cuda/__init__.py", "def allocate(size): cuda.allocate(size)")
    scaler = module(PACKAGES + "torch/amp/grad_scaler.py", "def step(size): glue.allocate(size)", glue=glue)
    trainer = module(PACKAGES + "trainer/loop.py", "def fit(work, size):\n    work(size)")
    trainer.fit(glue.allocate, 1)
    trainer.fit(scaler.step, 2)
    trainer.fit(lambda size: glue.allocate(size), 3)
    glue.allocate(4)


def generators():
    def inner():
        try:
            yield mark()
            yield mark()
        finally:
            mark()

    def outer():
        yield from inner()

    async def task():
        await asyncio.sleep(0)
        mark()

    async def both():
        await asyncio.gather(task(), task())

    for _ in range(20):
        list(outer())
        next(outer())
    asyncio.run(both())


def greenlets():
    def worker():
        for _ in range(50):
            mark()
            time.sleep(0.0005)
            greenlet.getcurrent().parent.switch()

    workers = [greenlet.greenlet(worker) for _ in range(3)]
    while any(not each.dead for each in workers):
        for each in workers:
            each.switch()
        mark()


def deep():
    sys.setrecursionlimit(5100)
    deep_from(5000)


def deep_from(levels):
    return deep_from(levels - 1) if levels else mark()


def names():
    for file in ["/own code/données.py", "/own code/训练/模型.py", "/own code/🔥.py", "/own code/a b (1), c:2/./x.py",
                 "/own code/" + "long/" * 300 + "x.py"]:
        module(file, "def größe_步():\n    mark()\ngröße_步()")


def random_source(dice):
    """Jumps in both directions, and steps too large for one entry of a line table."""
    pieces = ["mark()", "x = (1,\n\n mark(\n),\n 2)", "x = [" + "len(''), " * 150 + "mark()]",
              "for _ in range(2):\n" + "\n" * 300 + " mark()", "try:\n mark()\nfinally:\n mark()",
              "x = 2\nwhile mark() or x:\n\n x -= 1"]
    return "".join("\n" * dice.choice([1, 1, 2, 130, 5000]) + dice.choice(pieces) for _ in range(12))


def lines():
    dice = random.Random(1)
    for index in range(20):
        module(f"/own code/random{index}.py", random_source(dice))


def reuse():
    """Each function is freed before the next is made, so that its address and its names' are used again."""
    for index in range(300):
        for file, name, gap in [(index % 7, 0, 0), (0, index % 5, 0), (0, 0, index % 3)]:
            source = f"def f{name}():" + "\n" * (gap + 1) + f" mark()\nf{name}()"
            names = {"mark": mark}
            exec(compile(source, f"/own code/made{file}.py", "exec"), names)
            names.clear()
    # Here nothing differs but the letters of the file's name.
    template = compile("mark()", "", "eval")
    for index in range(300):
        eval(template.replace(co_filename=f"/own code/{'long/' * 40}{index % 7}.py"))


def threads():
    def work():
        for _ in range(50):
            mark()

    for _ in range(5):
        pool = [threading.Thread(target=work) for _ in range(4)]
        for thread in pool:
            thread.start()
        for thread in pool:
            thread.join()


def borrowed():
    """A second thread has used CUDA more recently than the one that waits."""
    asked, done = threading.Semaphore(0), threading.Semaphore(0)

    def pin_memory():
        while asked.acquire():
            cuda.launch(1)
            done.release()

    threading.Thread(target=pin_memory, daemon=True).start()
    for _ in range(10):
        cuda.launch(1)
        autograd.backward()
        cuda.launch(1)
        asked.release()
        done.acquire()
        autograd.backward()


def frameless():
    """As in JAX, the thread that waits makes no call of its own."""
    for _ in range(10):
        cuda.allocateOnAnotherThread(torch.expect())
        cuda.allocateOnWorker(torch.expect())
        time.sleep(0.001)
        cuda.allocateOnWorker(torch.expect())
        time.sleep(0.001)


def server():
    """All the code is a library's, and pip's script starts it."""
    package = PACKAGES + "server/"
    model = module(package + "model.py", f"def forward(): mark(shown={package!r})")
    engine = module(package + "engine.py", "def serve(): model.forward()", model=model)
    script = compile("engine.serve()", "/env/bin/serve", "exec")
    thread = threading.Thread(target=exec, args=(script, {"engine": engine}))
    thread.start()
    thread.join()


def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def pauses():
    """Prints the line of each kind of pause."""
    output = os.dup(1)

    def say(activity):
        os.write(output, f"{activity}\t{sys._getframe(1).f_lineno + 1}\n".encode())
        cuda.launch(1)

    loader = module(PACKAGES + "torch/utils/data/dataloader.py", "def fetch(): time.sleep(0.1)")
    dynamo = module(PACKAGES + "torch/_dynamo/convert_frame.py", "def convert(): time.sleep(0.1)")
    gc.disable()
    kept = [[index] for index in range(500_000)]
    reader, writer = os.pipe()
    os.dup2(writer, 1)
    say("unknown")
    time.sleep(0.1)
    say("loading data")
    loader.fetch()
    say("compiling")
    dynamo.convert()
    say("collecting garbage")
    [gc.collect() for _ in range(8)]
    drain = threading.Timer(0.1, lambda: [os.read(reader, 1 << 20) for _ in itertools.count()])
    drain.daemon = True
    drain.start()
    say("printing")
    print("a secret value" * 10_000, flush=True)
    cuda.launch(len(kept) > 0)


def fork():
    child = os.fork()
    if child == 0:
        cuda.allocate(0)
        cuda.allocateOnAnotherThread(0)
        os._exit(0)
    # AddressSanitizer's own allocator can be left locked in a child.
    if "asan" in os.environ.get("LD_PRELOAD", ""):
        ending = threading.Timer(1, os.kill, (child, signal.SIGKILL))
        ending.start()
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        ending.cancel()
        ending.join()
    assert os.waitpid(child, 0)[1] in (0, signal.SIGKILL)


def churn():
    """Threads, forks, generators and code come and go, and Python exits under threads that still launch."""
    def make_code(dice):
        for _ in range(20):
            source = "\n" * dice.randrange(9) + "def f():\n cuda.launch(2)\n yield\n spin(0.0003)\nlist(f())"
            module(f"/own code/churn{dice.randrange(99)}.py", source)
            cuda.allocateOnAnotherThread(0)
        mark()

    def in_python():
        while True:
            cuda.launch(1)
            time.sleep(0.0002)

    threading.Thread(target=in_python, daemon=True).start()
    end = time.monotonic() + float(sys.argv[3])
    for seed in itertools.count():
        pool = [threading.Thread(target=make_code, args=(random.Random(seed + each),)) for each in range(3)]
        for thread in pool:
            thread.start()
        fork()
        generators()
        if seed % 8 == 0:
            gc.collect()
        for thread in pool:
            thread.join()
        if time.monotonic() > end:
            break
    for _ in range(2):
        threading.Thread(target=lambda: cuda.launchForever(), daemon=True).start()
    time.sleep(0.01)


def storm():
    """Prints the nanoseconds that a launch takes under 30 frames."""
    nest = module(PACKAGES + "torch/nn/module.py", "def call(f, *more): return f(*more)")

    def layer(depth):
        if depth:
            return nest.call(nest.call, layer, depth - 1)
        start = time.thread_time()
        cuda.launch(int(sys.argv[3]))
        print((time.thread_time() - start) * 1e9 / int(sys.argv[3]))

    layer(9)


cuda.start()
globals()[sys.argv[2]]()
