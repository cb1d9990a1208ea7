// The Vulkan contestants' shaders. tools/generate-spirv compiles each workload for each type.
#version 450

layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(push_constant) uniform Sizes { uint rows, columns; };
layout(binding = 0) readonly buffer First { real a[]; };
layout(binding = 1) readonly buffer Second { real b[]; };
layout(binding = 2) writeonly buffer Result { real result[]; };

void main()
{
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    real sum = 0;
#if defined WORKLOAD_vecadd
    // A row of groups may hold too few of them, so a long vector takes several.
    uint i = y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + x;
    if (i < rows)
        result[i] = a[i] + b[i];
#elif defined WORKLOAD_matvec
    uint row = y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + x;
    if (row >= rows)
        return;
    for (uint column = 0; column < columns; column++)
        sum += a[row * columns + column] * b[column];
    result[row] = sum;
#elif defined WORKLOAD_matmul
    if (y >= rows || x >= rows)
        return;
    for (uint k = 0; k < rows; k++)
        sum += a[y * rows + k] * b[k * rows + x];
    result[y * rows + x] = sum;
#endif
}
