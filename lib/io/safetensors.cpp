#include "io/safetensors.hpp"

#include <fmt/ranges.h>

#include <bit>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/strings.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr Index length_bytes = 8;
constexpr Index max_header_bytes = 100'000'000;  // the format's own limit

/// Names give their width in bits ("BF16", "F8_E4M3"), except BOOL.
double bytes_per_element(const std::string& dtype) {
  const std::size_t digits = dtype.find_first_of("123456789");
  return digits == std::string::npos ? 1 : std::strtod(&dtype[digits], nullptr) / 8;
}

TensorInfo parse_entry(const JsonFields& entry, Index data_start) {
  TensorInfo info{entry.get<std::string>("dtype"), entry.get<Shape>("shape"), {}};
  const auto offsets = entry.get<std::vector<Index>>("data_offsets");
  double bytes = bytes_per_element(info.dtype);
  for (const Index size : info.shape) {
    if (size < 0) entry.wrong_value("shape", "sizes cannot be negative");
    bytes *= static_cast<double>(size);
  }
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] || offsets[1] > Index{1} << 50 ||
      static_cast<double>(offsets[1] - offsets[0]) != bytes) {
    entry.wrong_value("data_offsets", "that does not fit the shape and dtype");
  }
  info.bytes = {data_start + offsets[0], data_start + offsets[1]};
  return info;
}

}  // namespace

SafetensorsFile::SafetensorsFile(Path path) : path_(std::move(path)) {
  std::ifstream stream = open_file(path_);
  const auto file_size = static_cast<Index>(std::filesystem::file_size(path_));
  Index header_bytes = 0;
  stream.read(reinterpret_cast<char*>(&header_bytes), length_bytes);
  if (!stream || header_bytes < 2 || header_bytes > file_size - length_bytes) {
    bad_input(
        "{} is truncated, or is not a safetensors file (it has {} bytes; a git clone needs `git lfs pull`). "
        "Download it again",
        path_.string(), file_size);
  }

  if (header_bytes > max_header_bytes) {
    bad_input("{} has a header of {} bytes, and the limit for it is {}", path_.string(), with_commas(header_bytes),
              with_commas(max_header_bytes));
  }
  const Index data_start = length_bytes + header_bytes;
  const Json header = parse_json(read_file(path_, Range{length_bytes, data_start}), path_.string() + ", header");
  const JsonFields entries(header, path_.string());
  Index end = data_start;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    const TensorInfo& info = tensors_[item.key()] = parse_entry(entries.object(item.key()), data_start);
    end = std::max(end, info.bytes.end);
  }
  if (end > file_size) {
    bad_input("{} is truncated: it has {} of {} bytes. Download it again", path_.string(), file_size, end);
  }
}

const TensorInfo& SafetensorsFile::info(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) bad_input("{} has no tensor named {}", path_.string(), name);
  return found->second;
}

void require_tensor_shape(const Path& file, const std::string& name, const Shape& found, const Shape& wanted) {
  if (found == wanted) return;
  bad_input("{}: {} has the shape {}, but the config beside it implies {}", file.string(), name, found, wanted);
}

void SafetensorsFile::require_shape(const std::string& name, const Shape& shape) const {
  require_tensor_shape(path_, name, info(name).shape, shape);
}

void SafetensorsFile::read(const std::string& name, std::span<std::byte> destination, Index offset) const {
  std::ifstream stream = open_file(path_);
  stream.seekg(info(name).bytes.begin + offset)
      .read(reinterpret_cast<char*>(destination.data()), std::ssize(destination));
  if (!stream) bad_input("{} ends inside the tensor {}", path_.string(), name);
}

void write_safetensors(const Target& target, const std::vector<NamedFloats>& tensors) {
  Json header = Json::object();
  std::size_t offset = 0;
  for (const NamedFloats& tensor : tensors) {
    header[tensor.name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + tensor.values.size_bytes()}}};
    offset += tensor.values.size_bytes();
  }
  std::string text = header.dump();
  text.resize(ceil_div(std::ssize(text), length_bytes) * length_bytes, ' ');

  const Index header_bytes = std::ssize(text);
  std::vector<std::string_view> pieces{{reinterpret_cast<const char*>(&header_bytes), length_bytes}, text};
  for (const NamedFloats& tensor : tensors) {
    pieces.emplace_back(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size_bytes());
  }
  write_file(target, pieces);
}

}  // namespace mechgraph
