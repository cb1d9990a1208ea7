"""cuBLAS, cuDNN, cuFFT and cuSPARSE, the autograd thread, a second stream and a graph."""

import torch

torch.manual_seed(1)
torch.backends.cudnn.deterministic = True
matrix = torch.randn(512, 512, device="cuda")
images = torch.randn(8, 16, 32, 32, device="cuda")
convolution = torch.nn.Conv2d(16, 32, 3).cuda()
sparse = torch.eye(512, device="cuda").to_sparse_csr()

results = []
for _ in range(5):
    results.append((matrix @ matrix).sum())
    loss = convolution(images).square().mean()
    loss.backward()
    results.append(loss.detach())
    results.append(torch.fft.rfft2(matrix).abs().sum())
    results.append((sparse @ matrix).sum())

counter = torch.zeros(256, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    for _ in range(4):
        counter.add_(1)
for _ in range(10):
    graph.replay()
print("result", torch.stack(results).tolist(), counter.sum().item())
