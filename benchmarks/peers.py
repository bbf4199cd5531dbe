"""The peers for speed, each with k = 30 and d = 64, on all cores."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.decomposition import KernelPCA
from sklearn.manifold import SpectralEmbedding


def spectral_amg(X):
    SpectralEmbedding(64, n_neighbors=30, eigen_solver="amg", n_jobs=-1, random_state=0).fit(X)


def kernel_pca(X):
    """float32 is its faster setting."""
    model = KernelPCA(64, kernel="rbf", gamma=0.1, eigen_solver="randomized", random_state=0)
    model.fit(X.astype(np.float32))


def faiss_eigsh(X):
    """An IVF index with just enough probes for a recall of 0.95 on MNIST, and a loose `eigsh`."""
    import faiss

    n, width = X.shape
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, int(2 * np.sqrt(n)))
    index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 5, 40, 1
    index.train(X)
    index.add(X)
    index.nprobe = 10
    found = np.maximum(index.search(X, 30)[1], 0).ravel()
    scale = 1 / np.sqrt(30 * np.bincount(found, minlength=n)[found], dtype=np.float32)
    B = sp.csr_array((scale, found, 30 * np.arange(n + 1)), shape=(n, n))
    Bt = B.T.tocsr()
    operator = LinearOperator((n, n), lambda v: B @ (Bt @ v) - v.mean(), dtype=np.float32)
    eigsh(operator, 64, which="LA", tol=1e-3)
