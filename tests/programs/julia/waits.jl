include("packages/CUDA/CUDA.jl")
CUDA.init()

@noinline function prepare(seconds)
    total, start = 0.0, time()
    while time() - start < seconds
        total += sum(sqrt, 1:1000)
    end
    total
end

function main(collects)
    step = CUDA.kernel("step", 10_000_000)
    for _ in 1:(collects ? 20 : 60)
        CUDA.launch(step)
        CUDA.synchronize()  # waits
        collects ? GC.gc() : prepare(0.004)  # stalls
    end
end
main("collect" in ARGS)
