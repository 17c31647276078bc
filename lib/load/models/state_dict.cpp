#include "load/models/state_dict.hpp"

#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>
#include <torch/csrc/jit/serialization/unpickler.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace mechgraph {
namespace {

using namespace std::string_view_literals;

constexpr Index max_pickle_bytes = Index{1} << 24;

/// libtorch reads any OrderedDict as None, and a module's state_dict() is one. So this drops that None and starts a
/// plain dictionary in its place, and ends before the attribute _metadata, which holds more of them.
std::string with_plain_dictionary(std::string pickle) {
  constexpr auto ordered =
      "\x80\x02"
      "ccollections\nOrderedDict\nq\0)R"sv;
  if (!pickle.starts_with(ordered)) return pickle;
  pickle.insert(ordered.size(), "}");
  // The items end in SETITEMS, and the attributes then start with EMPTY_DICT and its number in the memo.
  const std::size_t name = pickle.find("X\x09\0\0\0_metadata"sv);
  const std::size_t end = name == std::string::npos ? pickle.size() - 1 : pickle.rfind("u}", name) + 1;
  return pickle.substr(0, end) + "\x86.";  // TUPLE2 of the None and the dictionary, and STOP
}

/// One past the last byte of its storage that a tensor reads.
double extent_of(const Tensor& tensor) {
  auto last = static_cast<double>(tensor.storage_offset());
  for (Index i = 0; i < tensor.dim(); ++i) last += static_cast<double>(tensor.size(i) - 1) * std::abs(tensor.stride(i));
  return (last + 1) * static_cast<double>(tensor.element_size());
}

/// A plain file is five pickles: this magic number, a version, facts about the system, the dictionary, and its keys.
constexpr auto plain_magic = "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19"sv;

std::string pickle_in_plain_file(const Path& file) {
  const std::string start = read_file(file, {0, std::min<Index>(std::filesystem::file_size(file), max_pickle_bytes)});
  const std::size_t begin = start.find("uu.\x80\x02");
  const std::size_t end = start.find(".\x80\x02]q\0"sv, begin);
  if (end == std::string::npos) bad_input("{} is truncated, or its pickle has over 16 MiB", file.string());
  return start.substr(begin + 3, end - begin - 2);
}

}  // namespace

StateDict::StateDict(Path file) : file_(std::move(file)) {
  std::string magic(plain_magic.size(), '\0');
  open_file(file_).read(magic.data(), std::ssize(magic));
  unpickle(with_plain_dictionary(magic == plain_magic ? pickle_in_plain_file(file_) : pickle_in_archive()));
  if (!archive_) find_plain_storages();
  for (const auto& [name, entry] : entries_) {
    if (extent_of(entry.layout) > static_cast<double>(storage_bytes(entry.storage)))
      bad_input("{} is damaged: {} is larger than its data", file_.string(), name);
  }
}

std::string StateDict::pickle_in_archive() {
  const ZipFile& archive = archive_.emplace(file_);
  // All members lie in one folder, of any name.
  const std::string first = archive.members().empty() ? "" : archive.members().begin()->first;
  const std::string folder = first.substr(0, first.find('/') + 1);
  storage_folder_ = folder + "data/";
  if (archive.size_of(folder + "data.pkl") > max_pickle_bytes)
    bad_input("{}: its pickle has over 16 MiB", file_.string());
  std::string pickle(archive.size_of(folder + "data.pkl"), '\0');
  archive.read(folder + "data.pkl", pickle);
  return pickle;
}

void StateDict::unpickle(const std::string& pickle) try {
  std::size_t position = 0;
  const auto read_pickle = [&](char* out, std::size_t size) {
    const std::size_t copied = pickle.copy(out, size, position);
    position += copied;
    return copied;
  };
  const auto refuse_type = [&](const c10::QualifiedName& name) -> c10::StrongTypePtr {
    bad_input("{} holds an object of {}, but must be a dictionary of tensors. Save the state_dict() alone",
              file_.string(), name.qualifiedName());
  };
  std::map<const void*, std::string> keys;
  const auto stand_in = [&](const std::string& key) {
    at::DataPtr memory = c10::GetCPUAllocator()->allocate(1);
    keys[memory.get()] = key;
    return memory;
  };
  c10::IValue value = torch::jit::Unpickler(read_pickle, refuse_type, nullptr, stand_in, at::kCPU).parse_ivalue();
  if (value.isTuple() && value.toTupleRef().size() == 2) value = c10::IValue(value.toTupleRef().elements()[1]);
  for (const auto& entry : value.toGenericDict()) {
    const std::string& name = entry.key().toStringRef();
    if (!entry.value().isTensor())
      bad_input("{}: {} is not a tensor. Is this a backup of a training, not its result?", file_.string(), name);
    const Tensor& layout = entry.value().toTensor();
    entries_[name] = {layout, keys[layout.storage().data()]};
  }
} catch (const c10::Error& error) {
  const std::string_view cause = error.what_without_backtrace();
  bad_input(
      "{} is not a dictionary of tensors that libtorch can read ({}). Save dict(model.state_dict()) with torch.save",
      file_.string(), cause.substr(0, std::min<std::size_t>(cause.find('\n'), 200)));
}

void StateDict::find_plain_storages() {
  std::map<std::string, const Tensor*, std::greater<>> last_first;
  for (const auto& entry : entries_) last_first[entry.second.storage] = &entry.second.layout;
  auto end = static_cast<Index>(std::filesystem::file_size(file_));
  for (const auto& [key, layout] : last_first) {
    const Range bytes{end - static_cast<Index>(layout->storage().nbytes()), end};
    end = bytes.begin - 8;
    Index elements = -1;
    if (end >= 0 && bytes.size() >= 0) read_file(file_, {end, bytes.begin}).copy(reinterpret_cast<char*>(&elements), 8);
    if (elements != bytes.size() / layout->element_size())
      bad_input("{} is damaged or truncated. Download it again", file_.string());
    plain_storages_[key] = bytes;
  }
}

Index StateDict::storage_bytes(const std::string& key) const {
  return archive_ ? archive_->size_of(storage_folder_ + key) : plain_storages_.at(key).size();
}

std::map<std::string, Shape> StateDict::shapes() const {
  std::map<std::string, Shape> all;
  for (const auto& [name, entry] : entries_) all[name] = entry.layout.sizes().vec();
  return all;
}

Tensor StateDict::load(const std::string& name) const {
  const auto& [layout, key] = entries_.at(name);
  const Index size = storage_bytes(key);
  const Tensor storage = at::empty({ceil_div(size, layout.element_size())}, layout.scalar_type());
  const std::span bytes(static_cast<char*>(storage.data_ptr()), size);
  if (archive_) {
    archive_->read(storage_folder_ + key, bytes);
  } else if (!open_file(file_).seekg(plain_storages_.at(key).begin).read(bytes.data(), size)) {
    fail("cannot read {}", file_.string());
  }
  return storage.as_strided(layout.sizes(), layout.strides(), layout.storage_offset());
}

}  // namespace mechgraph
