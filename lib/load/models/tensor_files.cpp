#include "load/models/tensor_files.hpp"

#include <ATen/ops/empty.h>
#include <cmath>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/npy.hpp"
#include "load/models/state_dict.hpp"

namespace mechgraph {
namespace {

/// A chunk of this size is converted and checked while it is still in cache.
constexpr Index chunk_bytes = Index{1} << 22;

class NpzFile {
 public:
  explicit NpzFile(const Path& file) : archive_(file) {
    for (const auto& [member, size] : archive_.members()) {
      const std::string where = fmt::format("{}, {}", file.string(), member);
      std::string start(std::min<Index>(size, 1 << 16), '\0');
      archive_.read(member, start);
      const NpyHeader header(start, where);
      if (header.kind != 'f' || header.element_bytes == 1) bad_input("{} must hold floating-point numbers", where);
      if (header.size + header.elements * header.element_bytes != size || header.size % header.element_bytes != 0) {
        bad_input("{} does not have the size that its shape implies", where);
      }
      arrays_.try_emplace(Path(member).stem(), member, header);
    }
  }

  std::map<std::string, Shape> shapes() const {
    std::map<std::string, Shape> all;
    for (const auto& [name, array] : arrays_) all[name] = array.second.shape;
    return all;
  }

  Tensor load(const std::string& name) const {
    const auto& [member, header] = arrays_.at(name);
    const Tensor bytes = at::empty({archive_.size_of(member)}, at::kByte);
    archive_.read(member, {static_cast<char*>(bytes.data_ptr()), bytes.nbytes()});
    const Tensor flat =
        bytes.slice(0, header.size).view(std::array{at::kHalf, at::kFloat, at::kDouble}[header.element_bytes / 4]);
    const bool is_transposed = header.is_fortran_order && header.shape.size() == 2;
    return is_transposed ? flat.view({header.shape[1], header.shape[0]}).t() : flat.view(header.shape);
  }

 private:
  ZipFile archive_;
  /// Each array's member of the archive, and its header.
  std::map<std::string, std::pair<std::string, NpyHeader>> arrays_;
};

at::ScalarType stored_type(const SafetensorsFile& file, const std::string& name) {
  static const std::map<std::string, at::ScalarType> types{
      {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16}, {"F64", at::kDouble}};
  const std::string& type = file.info(name).dtype;
  if (!types.contains(type))
    bad_input("{}: {} has the type {}, but F32, F16, BF16 or F64 is needed", file.path().string(), name, type);
  return types.at(type);
}

Tensor rows_of_type(const SafetensorsFile& file, const std::string& name, const std::vector<Index>& rows,
                    at::ScalarType type) {
  Shape shape = file.info(name).shape;
  shape.front() = std::ssize(rows);
  const Tensor stored = at::empty(shape, type);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const Tensor row = stored[i];
    file.read(name, {static_cast<std::byte*>(row.data_ptr()), row.nbytes()},
              rows[i] * static_cast<Index>(row.nbytes()));
  }
  return checked_floats(stored, file.path(), name);
}

}  // namespace

Tensor checked_floats(const Tensor& tensor, const Path& file, const std::string& name) {
  Tensor floats = tensor.to(at::kFloat);
  if (!std::isfinite(floats.sum().item<float>())) {
    bad_input("{}: {} has values that are NaN or infinite", file.string(), name);
  }
  return floats;
}

void read_in_chunks(const SafetensorsFile& file, const std::string& name,
                    const std::function<void(Index, const Tensor&)>& visit) {
  const at::ScalarType type = stored_type(file, name);
  const TensorInfo& info = file.info(name);
  if (info.bytes.size() == 0) return;
  Shape shape = info.shape.empty() ? Shape{1} : info.shape;
  const Index rows = shape.front();
  const Index row_bytes = info.bytes.size() / rows;
  shape.front() = std::clamp<Index>(chunk_bytes / row_bytes, 1, rows);
  const Tensor memory = at::empty(shape, type);
  for (Index first = 0; first < rows; first += shape.front()) {
    const Tensor chunk = memory.slice(0, 0, rows - first);
    file.read(name, {static_cast<std::byte*>(chunk.data_ptr()), chunk.nbytes()}, first * row_bytes);
    visit(first, checked_floats(chunk, file.path(), name));
  }
}

Tensor load_tensor(const SafetensorsFile& file, const std::string& name, const Shape& shape) {
  file.require_shape(name, shape);
  Tensor tensor = at::empty(shape, at::kFloat);
  prefer_huge_pages(tensor.data_ptr(), tensor.nbytes());
  read_in_chunks(file, name, [rows = shape.empty() ? tensor.view({1}) : tensor](Index first, const Tensor& chunk) {
    rows.narrow(0, first, chunk.size(0)).copy_(chunk);
  });
  return tensor;
}

Tensor load_rows(const SafetensorsFile& file, const std::string& name, const std::vector<Index>& rows) {
  return rows_of_type(file, name, rows, stored_type(file, name));
}

TensorFile::TensorFile(Path path) : path_(std::move(path)) {
  std::map<std::string, Shape> stored;
  const auto take = [&](const auto& file) {
    stored = file->shapes();
    read_ = [file, place = path_](const std::string& name) { return checked_floats(file->load(name), place, name); };
  };
  if (path_.extension() == ".safetensors") {
    const auto file = safetensors_ = std::make_shared<const SafetensorsFile>(path_);
    for (const auto& [name, info] : file->tensors()) stored[name] = info.shape;
    read_ = [file](const std::string& name) { return load_tensor(*file, name, file->info(name).shape); };
  } else if (path_.extension() == ".npz") {
    take(std::make_shared<const NpzFile>(path_));
  } else {
    take(std::make_shared<const StateDict>(path_));
  }
  for (const auto& [name, shape] : stored) {
    const std::string plain = replace_all(name, "_orig_mod.", "");
    shapes_[plain] = shape;
    stored_names_[plain] = name;
  }
}

const Shape& TensorFile::shape_of(const std::string& name) const {
  if (!has(name)) bad_input("{} has no tensor named {}", path_.string(), name);
  return shapes_.at(name);
}

Tensor TensorFile::load(const std::string& name, const Shape& shape) const {
  require_tensor_shape(path_, name, shape_of(name), shape);
  return read_(stored_names_.at(name));
}

Tensor TensorFile::load_rows(const std::string& name, const Shape& shape, const std::vector<Index>& rows) const {
  if (!safetensors_) return load(name, shape).index_select(0, to_tensor(rows, {}));
  require_tensor_shape(path_, name, shape_of(name), shape);
  const std::string& stored = stored_names_.at(name);
  return rows_of_type(*safetensors_, stored, rows,
                      safetensors_->info(stored).dtype == "U8" ? at::kByte : stored_type(*safetensors_, stored));
}

Tensor TensorFile::load(const std::string& name) const {
  return load(name, shape_of(name));
}

}  // namespace mechgraph
