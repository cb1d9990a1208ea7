# Does one `a[1] = 0` between two kernels matter? With the argument "fixed", a kernel sets it.
include("arrays.jl")

function main(fixed, steps=20_000)
    a = Arrays.DeviceArray(ones(Float32, 4096))
    damp! = Arrays.elementwise("damp", fixed ? "i ? a[i] / 2 : 0" : "a[i] / 2", a)
    drive! = Arrays.elementwise("drive", "a[i] + 1", a)
    for step in -100:steps
        step == 1 && (Arrays.synchronize(); global start = time())
        damp!()
        fixed || (a[1] = 0)
        drive!()
    end
    Arrays.synchronize()
    println(round(1e6 * (time() - start) / steps, digits=1), " µs a step")
end

main("fixed" in ARGS)
