#include "model/tensor_files.hpp"

#include <ATen/ops/empty.h>

#include "base/error.hpp"
#include "base/npy.hpp"
#include "hub/zip_file.hpp"
#include "model/state_dict.hpp"

namespace mechgraph {
namespace {

/// Without `with_values`, the memory is never touched.
std::map<std::string, Tensor> read_npz(const Path& file, bool with_values) {
  const ZipFile archive(file);
  std::map<std::string, Tensor> tensors;
  for (const auto& [member, size] : archive.members()) {
    const std::string where = fmt::format("{}, {}", file.string(), member);
    std::string start(std::min<Index>(size, 1 << 16), '\0');
    archive.read(member, start);
    const NpyHeader header(start, where);
    if (header.kind != 'f' || header.element_bytes == 1) bad_input("{} must hold floating-point numbers", where);
    if (header.size + header.elements * header.element_bytes != size || header.size % header.element_bytes != 0) {
      bad_input("{} does not have the size that its shape implies", where);
    }
    const Tensor bytes = at::empty({size}, at::kByte);
    if (with_values) archive.read(member, {static_cast<char*>(bytes.data_ptr()), bytes.nbytes()});
    const Tensor flat =
        bytes.slice(0, header.size).view(std::array{at::kHalf, at::kFloat, at::kDouble}[header.element_bytes / 4]);
    const bool is_transposed = header.is_fortran_order && header.shape.size() == 2;
    tensors[Path(member).stem()] =
        is_transposed ? flat.view({header.shape[1], header.shape[0]}).t() : flat.view(header.shape);
  }
  return tensors;
}

std::map<std::string, Tensor> read_archive(const Path& file, bool with_values) {
  return file.extension() == ".npz" ? read_npz(file, with_values) : read_state_dict(file, with_values);
}

}  // namespace

std::map<std::string, Shape> tensor_shapes(const Path& file) {
  std::map<std::string, Shape> shapes;
  if (file.extension() == ".safetensors") {
    const SafetensorsFile opened(file);
    for (const auto& [name, info] : opened.tensors()) shapes[name] = info.shape;
  } else {
    for (const auto& [name, tensor] : read_archive(file, false)) shapes[name] = tensor.sizes().vec();
  }
  return shapes;
}

std::map<std::string, Tensor> load_tensors(const Path& file) {
  std::map<std::string, Tensor> tensors;
  if (file.extension() == ".safetensors") {
    const SafetensorsFile opened(file);
    for (const auto& [name, info] : opened.tensors()) tensors[name] = load_tensor(opened, name, info.shape);
  } else {
    for (const auto& [name, tensor] : read_archive(file, true)) tensors[name] = checked_floats(tensor, file, name);
  }
  return tensors;
}

}  // namespace mechgraph
