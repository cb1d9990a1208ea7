import numpy as np
import wgpu

SHADER = """
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(64)
fn grow(@builtin(global_invocation_id) at: vec3<u32>) { values[at.x] += 1.0; }
"""
adapters = wgpu.gpu.enumerate_adapters_sync()
device = next(a for a in adapters if a.info["backend_type"] == "Vulkan").request_device_sync()
usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
values = device.create_buffer_with_data(data=np.zeros(1024, np.float32), usage=usage)
stage = {"module": device.create_shader_module(code=SHADER), "entry_point": "grow"}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
entries = [{"binding": 0, "resource": {"buffer": values}}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
for _ in range(40):
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(16)
    work.end()
    device.queue.submit([encoder.finish()])
    first = np.frombuffer(device.queue.read_buffer(values), np.float32)[0]
print("result", first)
