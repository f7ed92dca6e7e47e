// The saved state, which `sand connect run` reads and writes too: a heading line, the payload's length, the CRC-32 of
// heading and payload, and the payload. Version 1 has neither length nor checksum. The payload is a list of records:
// a line with a name, a count, and that many doubles. Every number takes 64 bits, little-endian.

inline std::uint64_t compute_checksum(const std::string& heading, const std::string& payload) {
    std::uint32_t table[256];
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320u : 0u);
    }
    std::uint32_t crc = 0xffffffffu;
    for (const std::string* part : {&heading, &payload})
        for (char byte : *part) crc = table[(crc ^ std::uint8_t(byte)) & 0xff] ^ crc >> 8;
    return crc ^ 0xffffffffu;
}

class Writer {
public:
    static constexpr bool loads = false;
    /// Writes the header, and then the records that have been added.
    void write_file(std::ostream& stream, const std::string& network) const {
        const std::string heading = "CONNECT state 2 " + network + '\n';
        std::string header = heading;
        append_word(header, payload.size());
        append_word(header, compute_checksum(heading, payload));
        stream.write(header.data(), std::streamsize(header.size()));
        stream.write(payload.data(), std::streamsize(payload.size()));
    }
    template <class T> void values(const std::string& name, const std::vector<T>& values) {
        payload += name + '\n';
        append_word(payload, values.size());
        for (T value : values) append_word(payload, same_bits<std::uint64_t>(double(value)));
    }
    void number(const char* name, double value, double, double) { values(name, Values{value}); }
    void column(const char* name, const Values& column, double, double) { values(name, column); }
    void random(std::uint64_t seed, std::uint64_t draws) {
        values("random numbers", std::vector<std::uint64_t>{seed >> 32, seed & 0xffffffffu, draws});
    }
    void layer(const std::string& name, const Layer& layer) { values(name, layer.extents), values(name + " draws", layer.draws); }
    template <class... Others> void port(const std::string& name, const Rows& first, const Others&...) {
        values(name + " starts", first.wiring->starts), values(name + " ends", first.wiring->ends);
    }

private:
    std::string payload;
    static void append_word(std::string& bytes, std::uint64_t bits) {
        for (int k = 0; k < 8; ++k) bytes += char(bits >> 8 * k & 0xff);
    }
};

class Reader {
public:
    static constexpr bool loads = true;
    Reader(std::istream& stream, const std::string& network) : in(&stream) {
        const std::string heading = "CONNECT state 2 " + network + '\n';
        expect_text("CONNECT state ", "heading");
        const int version = in->get();
        require(version == '1' || version == '2', "heading");
        expect_text(' ' + network + '\n', "heading");
        if (version == '1') return;
        const std::uint64_t length = read_word("header");
        const std::uint64_t checksum = read_word("header");
        std::string payload;
        // It grows as the bytes arrive, so that a damaged length cannot exhaust the memory.
        char buffer[4096];
        while (payload.size() < length && in->read(buffer, std::streamsize(std::min<std::uint64_t>(sizeof buffer, length - payload.size()))))
            payload.append(buffer, Size(in->gcount()));
        if (payload.size() != length || compute_checksum(heading, payload) != checksum)
            throw Error("the saved state", "it is damaged: its checksum does not match");
        verified_payload.str(payload);
        in = &verified_payload;
    }
    void values(const std::string& name, Values& values) {
        expect_text(name + '\n', name);
        values.clear();
        // It grows as the bytes arrive, so that a damaged count cannot exhaust the memory.
        for (std::uint64_t remaining = read_word(name); remaining > 0; --remaining)
            values.push_back(same_bits<double>(read_word(name)));
    }
    /// Keeps the column's length. Unless `low` and `high` are equal, its values are whole numbers between them.
    void column(const std::string& name, Values& column, double low, double high) {
        const Size count = column.size();
        values(name, column);
        require(column.size() == count, name);
        for (double x : column) require(low == high || (x >= low && x <= high && x == std::floor(x)), name);
    }
    template <class T> void number(const char* name, T& value, double low, double high) {
        Values one(1);
        column(name, one, low, high);
        value = T(one[0]);
    }
    void random(std::uint64_t& seed, std::uint64_t& draws) {
        const auto parts = whole<std::uint64_t>("random numbers", 3);
        seed = parts[0] << 32 | parts[1], draws = parts[2];
    }
    void layer(const std::string& name, Layer& layer) {
        layer.resize(whole<int>(name, layer.extents.size()), "the saved state");
        layer.draws = whole<std::uint64_t>(name + " draws", layer.size());
    }
    template <class First, class... Others> void port(const std::string& name, First& first, Others&... others) {
        Wiring read;
        read.starts = whole<Size>(name + " starts", first.wiring->starts.size());
        read.ends = whole<End>(name + " ends", read.starts.back());
        require(read.starts[0] == 0 && std::is_sorted(read.starts.begin(), read.starts.end()), name);
        for (Size unit = 0; unit < read.units(); ++unit)
            require(std::is_sorted(read.row(unit), read.row(unit + 1)), name);
        const auto wiring = Wiring::share(std::move(read));
        first.rewire(wiring), (others.rewire(wiring), ...);
    }

private:
    std::istream* in;
    std::istringstream verified_payload;
    static void require(bool holds, const std::string& name) {
        if (!holds) throw Error("the saved state", "`" + name + "` does not fit; it is damaged or of another network");
    }
    void expect_text(const std::string& text, const std::string& name) {
        for (char expected : text) require(in->get() == std::uint8_t(expected), name);
    }
    std::uint64_t read_word(const std::string& name) {
        char bytes[8];
        require(bool(in->read(bytes, 8)), name);
        std::uint64_t bits = 0;
        for (int k = 0; k < 8; ++k) bits |= std::uint64_t(bytes[k] & 0xff) << 8 * k;
        return bits;
    }
    template <class T> std::vector<T> whole(const std::string& name, Size count) {
        Values read;
        values(name, read);
        require(read.size() == count, name);
        std::vector<T> numbers;
        for (double x : read) require(x >= 0 && x < (sizeof(T) == 8 ? 9e15 : 2147483648.0), name), numbers.push_back(T(x));
        return numbers;
    }
};
