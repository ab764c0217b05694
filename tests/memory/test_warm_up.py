from localmem.memory.embedder import load_embedder
from tests.memory.processes import run


def test_the_record_needs_nothing_heavy():
    result = run("""
        import localmem.cli.agents, localmem.cli.memory
        with Memory.open("sam", create=True) as memory:
            memory.claim()
            memory.search("nothing is stored yet")
            memory.record.add_message("user", "hello")
        print(sorted({"lancedb", "torch", "numpy", "huggingface_hub"} & set(sys.modules)))
    """)
    assert result.stdout == "[]\n"


def test_a_stop_does_not_wait_for_the_embedder():
    result = run("""
        import threading
        from localmem.memory.warm_up import warm_up
        stop = threading.Event()
        sys.addaudithook(lambda event, on: event == "import" and "numpy" in on[0] and stop.set())
        warm_up(stop)
        print("numpy" in sys.modules, "torch" in sys.modules)
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "True False\n", "")


def test_it_loads_silently_and_attempts_no_connection():
    load_embedder()  # pulls it
    result = run("""
        import threading
        from localmem.memory.warm_up import warm_up
        network = {"socket.connect", "socket.getaddrinfo", "socket.sendto"}
        sys.addaudithook(lambda event, _: event in network and print(event))
        warm_up(threading.Event())
        print("lancedb" in sys.modules, len(sys.modules["localmem.memory.embedder"]._loaded))
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "True 1\n", "")
