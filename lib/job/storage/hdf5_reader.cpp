#include "job/storage/hdf5_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "job/storage/hdf5_access.hpp"

namespace mechgraph {
namespace {

template <typename Work>
auto naming_errors(const Path& path, std::string_view part, const Work& work) {
  try {
    const HighFive::SilenceHDF5 silence;
    return work();
  } catch (const HighFive::Exception& error) {
    bad_input("{}: cannot read {}: {}", path.string(), part, error.what());
  }
}

}  // namespace

Hdf5Reader::Hdf5Reader(Path path, const std::string& format, Index max_call_bytes)
    : path_(std::move(path)), max_call_bytes_(max_call_bytes) {
  open_file(path_);
  file_ = naming_errors(path_, "it as an HDF5 file", [&] {
    return std::make_unique<HighFive::File>(path_.string(), HighFive::File::ReadOnly, unlocked_access());
  });
  if (const std::string found = text_attribute("format").value_or(format); found != format) {
    bad_input(R"({}: its format is "{}", but "{}" is needed)", path_.string(), found, format);
  }
  if (file_->hasAttribute("version") && integer_attribute("version") > format_version) {
    bad_input("{}: it has version {} of {}, and this mechgraph reads up to version {}. Use a newer mechgraph",
              path_.string(), integer_attribute("version"), format, format_version);
  }
}

Hdf5Reader::~Hdf5Reader() = default;
Hdf5Reader::Hdf5Reader(Hdf5Reader&&) noexcept = default;

bool Hdf5Reader::has(const std::string& dataset) const {
  return naming_errors(path_, dataset, [&] { return file_->exist(dataset); });
}

std::optional<std::string> Hdf5Reader::text_attribute(const std::string& name) const {
  return naming_errors(path_, "the attribute " + name, [&]() -> std::optional<std::string> {
    if (!file_->hasAttribute(name)) return std::nullopt;
    auto text = file_->getAttribute(name).read<std::string>();
    // A string of fixed width comes with its padding.
    text.erase(text.find_last_not_of(std::string_view("\0 ", 2)) + 1);
    return text;
  });
}

Index Hdf5Reader::integer_attribute(const std::string& name) const {
  return naming_errors(path_, "the attribute " + name, [&] {
    if (!file_->hasAttribute(name)) bad_input("{}: the attribute {} is missing", path_.string(), name);
    const HighFive::Attribute attribute = file_->getAttribute(name);
    if (attribute.getSpace().getElementCount() != 1 ||
        attribute.getDataType().getClass() != HighFive::DataTypeClass::Integer) {
      bad_input("{}: the attribute {} must be one integer", path_.string(), name);
    }
    Index value = 0;
    attribute.read_raw(&value);
    return value;
  });
}

std::vector<Index> Hdf5Reader::shape(const std::string& dataset) const {
  if (!has(dataset)) bad_input("{}: the dataset {} is missing", path_.string(), dataset);
  const auto sizes = naming_errors(path_, dataset, [&] { return file_->getDataSet(dataset).getDimensions(); });
  if (sizes.empty()) bad_input("{}: the dataset {} must be an array", path_.string(), dataset);
  return {sizes.begin(), sizes.end()};
}

Index Hdf5Reader::length(const std::string& dataset) const {
  const std::vector<Index> sizes = shape(dataset);
  if (sizes.size() != 1) {
    bad_input("{}: the dataset {} has {} dimensions, but must have one", path_.string(), dataset, sizes.size());
  }
  return sizes.front();
}

template <typename T>
std::vector<T> Hdf5Reader::read(const std::string& dataset, Range rows) const {
  const std::vector<Index> sizes = shape(dataset);
  if (rows.begin < 0 || rows.size() < 0 || rows.end > sizes.front()) {
    bad_input("{}: the dataset {} has {} rows, but rows {} to {} are needed", path_.string(), dataset, sizes.front(),
              rows.begin, rows.end);
  }
  std::vector<std::size_t> start(sizes.size(), 0);
  std::vector<std::size_t> count(sizes.begin(), sizes.end());
  count.front() = rows.size();
  std::vector<T> values(HighFive::compute_total_size(count));
  if (values.empty()) return values;

  naming_errors(path_, dataset, [&] {
    const HighFive::DataSet source = file_->getDataSet(dataset);
    if (std::is_integral_v<T> && source.getDataType().getClass() != HighFive::DataTypeClass::Integer) {
      bad_input("{}: the dataset {} must hold integers", path_.string(), dataset);
    }
    // Text is stored as uint8, and HDF5 would clamp the bytes above 127 on their way into a signed char.
    using Stored = std::conditional_t<std::is_same_v<T, char>, std::uint8_t, T>;
    const Index width = std::ssize(values) / rows.size();
    const Index step = std::max<Index>(max_call_bytes_ / (width * Index{sizeof(T)}), 1);
    for (Index done = 0; done < rows.size(); done += step) {
      start.front() = rows.begin + done;
      count.front() = std::min(step, rows.size() - done);
      source.select(start, count).read_raw(values.data() + done * width, HighFive::create_datatype<Stored>());
    }
  });
  return values;
}

template std::vector<char> Hdf5Reader::read(const std::string&, Range) const;
template std::vector<std::int32_t> Hdf5Reader::read(const std::string&, Range) const;
template std::vector<Index> Hdf5Reader::read(const std::string&, Range) const;
template std::vector<float> Hdf5Reader::read(const std::string&, Range) const;
template std::vector<double> Hdf5Reader::read(const std::string&, Range) const;

std::vector<Index> Hdf5Reader::read_offsets(const std::string& dataset, Range rows) const {
  std::vector<Index> offsets = read<Index>(dataset, {rows.begin, rows.end + 1});
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    bad_input("{}: {} falls at index {}, but offsets must not fall", path_.string(), dataset,
              rows.begin + (fall - offsets.begin()));
  }
  return offsets;
}

std::vector<std::string> Hdf5Reader::read_texts(const std::string& dataset, Range rows) const {
  const std::vector<Index> offsets = read_offsets(dataset + "_offsets", rows);
  const std::vector<char> bytes = read<char>(dataset, {offsets.front(), offsets.back()});
  std::vector<std::string> texts;
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    texts.emplace_back(bytes.data() + offsets[i] - offsets.front(), offsets[i + 1] - offsets[i]);
  }
  return texts;
}

void Hdf5Reader::refuse_as_damaged() const {
  bad_input("{} is damaged. Delete it and run again", path_.string());
}

std::string hdf5_version() {
  return fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}

}  // namespace mechgraph
