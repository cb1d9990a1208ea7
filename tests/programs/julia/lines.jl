include("packages/CUDA/CUDA.jl")
CUDA.init()

@inline function clear!(a)
    a[1] = 0  # writes=40
end

@noinline function simulate(a, step)
    for _ in 1:40
        CUDA.launch(step)  # launches=40
        clear!(a)
        a[2]  # reads=40
    end
end

function in_task(step)
    task = Threads.@spawn for _ in 1:25
        CUDA.launch(step)  # launches=25
    end
    wait(task)
end

function main()
    a, step = CUDA.CuArray(), CUDA.kernel("step", 1000)
    simulate(a, step)
    in_task(step)
    println("done")
end
main()
