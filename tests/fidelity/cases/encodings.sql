:column bytes binary = NULL ;; X'' ;; X'61' ;; X'61C262' ;; X'EDA080' ;; X'F09F98' ;; X'F09F9880C3A9' ;; X'E08041' ;; X'FFFE6100' ;; X'FEFF0061' ;; X'D83DDE00' ;; X'0001F600' ;; X'FFFE000061000000' ;; X'00110000'
:column b64 string = NULL ;; '' ;; 'YQ' ;; 'YQ==' ;; 'YR==' ;; 'YQ=' ;; 'Y' ;; 'YW\r\nJj ' ;; 'Y!Q==' ;; 'YQ= =' ;; 'YWI==' ;; 'YWI= ' ;; 'YQ==YQ==' ;; 'YWJj=' ;; '====' ;; 'abc' ;; '0aF9' ;; 'é'
:column b32 string = NULL ;; '' ;; 'M' ;; 'MZ' ;; 'MZX' ;; 'mzxw' ;; 'MZXW6===' ;; 'MZXW6Y' ;; 'M!ZXW6YT' ;; 'MZXW6YTBO' ;; 'MY======MY'
:column charset string = NULL ;; 'UTF-8' ;; 'utf-16' ;; 'utf8'
:column size int = 0 ;; 55 ;; 56 ;; 57 ;; 58 ;; 64 ;; 111 ;; 112 ;; 114 ;; 300
:column bits int = NULL ;; 0 ;; 1 ;; 224 ;; 256
:column url string = NULL ;; '' ;; 'https://ann:pw@www.example.com:8080/a/b.html?x=1&y=&z=%20#top' ;; 'http://example.com' ;; 'example.com/a?x=2' ;; 'http://my_host.com/p?' ;; 'http://1.2.3.4:/#' ;; 'http://1.2.3.400/' ;; 'http://[::1]:80/x' ;; 'http://[1::2::3]/' ;; 'mailto:a@b.c?x=1' ;; 'file:///tmp/a' ;; 'http://' ;; 'http://a b/' ;; 'http://são.br/é?x=é' ;; 'http://a/%zz' ;; '//@h-1./p?ax=1&x=a=b' ;; 'http://a/p?x=a|b' ;; 'http://a:99999999999/' ;; '1a:b'
:column part string = NULL ;; 'HOST' ;; 'QUERY' ;; 'host'
:column name string = NULL ;; 'x' ;; 'y' ;; '.'
:column escaped string = NULL ;; '' ;; 'a+b%20c%2B' ;; '%C3%a9é' ;; '%ff%e2%82a%ED%A0%80' ;; '%' ;; '50%zz' ;; '%+1%-0' ;; '%-1'
:column word string = NULL ;; '' ;; 'Robert' ;; 'Ashcraft' ;; 'Tymczak' ;; 'pfister' ;; 'Hh-l l' ;; '1abc' ;; 'Müller' ;; 'élan' ;; 'Rupert' ;; 'Rborte'
:column card string = NULL ;; '' ;; '0' ;; '79927398713' ;; '79927398714' ;; '4111 1111' ;; '٥٩' ;; '५९' ;; '-0'

array(md5(s), sha1(s), sha(s), sha2(s, 256))
array(md5(bin), sha1(bin), sha2(bin, 0))
array(sha2(repeat('x', size), 224), sha2(repeat('x', size), 384), sha2(repeat('x', size), 512))
sha2(s2, bits)
sha2(bin, '512')
md5(i)
md5(NULL)
crc32(s)
crc32(bytes)
hmac(s2, bin)
array(hex(hmac(repeat('k', size + 1), 'm', 'sha-1')), hex(hmac(repeat('k', size + 1), 'm', 'MD5')))
hmac(repeat('k', size + 1), 'm', 'SHA384')
hmac('k', s2, 'none')

base64(s)
base64(bin)
base64(repeat('a', size))
unbase64(b64)
to_binary(b64)
to_binary(b64, 'BASE64')
to_binary(s2, 'utf-8')
to_binary(s2, NULL)
to_binary('a', 'other')
array(hex(try_to_binary(b64)), hex(try_to_binary(b64, 'base64')), hex(try_to_binary(b64, 'other')))
to_base32(bytes)
from_base32(b32)

array(hex(encode(s, 'utf-8')), hex(encode(s, 'UTF-16')), hex(encode(s, 'utf-16le')), hex(encode(s, 'utf-16be')), hex(encode(s, 'utf-32')))
encode(word, 'us-ascii')
encode(word, 'ISO-8859-1')
encode(s2, charset)
decode(bytes, charset)
decode(bytes, 'us-ascii')
decode(bytes, 'iso-8859-1')
decode(bytes, 'utf-16le')
decode(bytes, 'utf-16be')
decode(bytes, 'utf-32')
decode(n, 1, 'one', NULL, 'none', 'other')
decode(s2, 'a', 1, 'o', 2)
decode(n, 1, 1.5, 0)
array(is_valid_utf8(bytes), is_valid_utf8(s2))
array(make_valid_utf8(bytes), try_validate_utf8(bytes))
validate_utf8(bytes)
array(make_valid_utf8(s2), try_validate_utf8(s2), validate_utf8(s2))

parse_url(url, part)
array(try_parse_url(url, 'PROTOCOL'), try_parse_url(url, 'AUTHORITY'), try_parse_url(url, 'USERINFO'), try_parse_url(url, 'HOST'))
array(try_parse_url(url, 'PATH'), try_parse_url(url, 'FILE'), try_parse_url(url, 'QUERY'), try_parse_url(url, 'REF'))
parse_url(url, 'QUERY', 'x')
parse_url(url, 'QUERY', name)
parse_url(url, part, 'x')
url_encode(s || '*~-_.+')
url_decode(escaped)
try_url_decode(escaped)

levenshtein(s, s2)
levenshtein(s2, 'a', NULL)
levenshtein(word, 'Muller', n)
jaro_winkler_similarity(word, 'Robert')
jaro_winkler_similarity(s, s2)
soundex(word)
soundex(i)
parse_url(i, 'HOST')
luhn_check(card)
luhn_check(l)
array(mask(s), mask(s, 'q', '1', '-', '\\'), mask(s, NULL, '*', NULL, 'o'))
mask(i)
mask(s, 'ab')
! sentences(s)

SELECT sha('a'), mask('a'), to_binary('61'), decode(1, 1, 2), hmac('a', 'b'), levenshtein('a', 'b')

:set spark.sql.ansi.enabled=false
parse_url(url, 'HOST')
url_decode(escaped)
to_binary(b64)
decode(s2, 'a', 1, 'o', 2)
decode(bytes, 'utf-8')
